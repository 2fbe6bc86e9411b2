"""The replay: one training step is recorded, and compiled code repeats it for each batch."""
