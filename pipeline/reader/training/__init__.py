"""The stages of reader/dvc.yaml, which make and score the network that ships."""
