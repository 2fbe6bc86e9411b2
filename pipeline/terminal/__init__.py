"""What commands print, and how they exit. No result depends on it, so no DVC stage does."""
