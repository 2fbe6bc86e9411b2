"""The stages of studies/dvc.yaml: measuring a grid of settings, and drawing the results."""
