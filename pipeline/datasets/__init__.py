"""Files to named arrays, a format at a time; then arrays to digits, once for all formats."""
