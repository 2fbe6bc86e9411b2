"""The model, back-propagation, the training loop and the weight files."""
