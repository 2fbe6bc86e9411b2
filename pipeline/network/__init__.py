"""A network: its layers, activations and losses, its scores, and its files."""
