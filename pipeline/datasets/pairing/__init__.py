"""Step 2, pair: from named arrays to the pictures and labels of each part."""
