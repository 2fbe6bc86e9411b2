"""One file for each DVC stage. The Hydra app calls the same functions."""
