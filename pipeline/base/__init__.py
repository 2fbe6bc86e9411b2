"""What every part of the pipeline uses."""
