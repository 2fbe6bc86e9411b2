"""From a real picture to the marks of a pen, and from marks to MNIST-style pictures."""
