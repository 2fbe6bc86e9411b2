"""A file to named arrays: a short module for each format, and the catalogue that lists them."""
