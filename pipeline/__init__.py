"""A reproducible pipeline for handwritten digits."""
