"""From a real picture of one handwritten digit to an MNIST-style picture."""
