"""How well a network reads labelled digits."""
