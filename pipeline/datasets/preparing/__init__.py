"""Step 3, prepare: from values as a file has them to pixels and class numbers."""
