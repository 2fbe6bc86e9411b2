"""The settings: their types, their checks, and the file that hands them to a stage."""
