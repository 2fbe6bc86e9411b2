"""The Hydra app's jobs: running one, sharing data among many, and summing them up."""
