"""The textbook: the model, back-propagation, the optimisers and the training loop."""
