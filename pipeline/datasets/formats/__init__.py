"""Step 1, read: from files to named arrays. catalogue.py lists the formats."""
