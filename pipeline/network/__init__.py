"""A network: its layers, activations and losses, its scores, and its files."""

from pipeline.network import convolutions as convolutions  # so that its layers are always listed
