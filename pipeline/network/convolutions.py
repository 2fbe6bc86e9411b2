"""The layers for pictures, whose batches are (batch, height, width, channels)."""

import math

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.errors import UserError
from pipeline.network.layers import Draw, Gradients, Layer, Shape, in_onnxs_order
from pipeline.numerics.batches import Step
from pipeline.numerics.pictures import convolve, convolve_error, max_pool, patch_gradients, unpool
from pipeline.settings.schema import Filters, KernelSize, Padding, Width


class Convolution(Layer):
    """Each filter is a dense unit that looks at one square patch at a time, all over the picture."""

    filters: Filters = 32
    kernel: KernelSize = 3  # the side of a patch
    padding: Padding = 1  # rows and columns of zeros at each edge

    takes_pictures = True

    def build(self, shape: Shape, draw: Draw) -> Shape:
        height, width, channels = _picture(shape, self)
        lost = self.kernel - 1 - 2 * self.padding
        if self.padding >= self.kernel:
            raise UserError(f"the padding of {self} must be less than its kernel")
        if min(height, width) <= lost:
            raise UserError(f"{self} does not fit its {height}x{width} input")
        self.weights = draw(self.kernel * self.kernel * channels, self.filters)
        self.biases = np.zeros(self.filters, np.float32)
        return height - lost, width - lost, self.filters

    def kernels(self) -> Floats:
        """Return the weights as (kernel, kernel, channels, filters)."""
        return self.weights.reshape(self.kernel, self.kernel, -1, self.filters)

    def forward(self, x: Floats, step: Step | None) -> Floats:
        self.x = x
        return convolve(x, self.kernels(), self.biases, self.padding)  # patches @ weights + biases

    def gradients(self, error: Floats) -> Gradients:
        # As for a dense layer, where each patch of each picture is a sample.
        weights, biases = patch_gradients(self.x, error, self.kernel, self.padding)
        return {"weights": weights, "biases": biases}

    def backward(self, error: Floats) -> Floats:
        # An input collects the errors of the patches that it is in. That is a convolution too, with
        # the kernels turned by half a circle, and with channels and filters changing places.
        turned = self.kernels()[::-1, ::-1].swapaxes(2, 3)
        return convolve_error(error, turned, self.kernel - 1 - self.padding)

    def onnx(self) -> str:
        return f"""
            shape = Constant <value_ints = {list(self.kernels().shape)}> ()
            kernels = Reshape (weights, shape)
            filters = Transpose <perm = [3, 2, 0, 1]> (kernels)
        """ + in_onnxs_order(f"Conv <pads = {[self.padding] * 4}>", "filters", "biases")


class MaxPooling(Layer):
    """Each square gives its largest number, channel by channel. A remainder at the edge is lost."""

    size: KernelSize = 2

    takes_pictures = True

    def build(self, shape: Shape, draw: Draw) -> Shape:
        height, width, channels = _picture(shape, self)
        if min(height, width) < self.size:
            raise UserError(f"{self} does not fit its {height}x{width} input")
        return height // self.size, width // self.size, channels

    def forward(self, x: Floats, step: Step | None) -> Floats:
        y, self.winners = max_pool(x, self.size)
        return y

    def backward(self, error: Floats) -> Floats:
        # Only the number that won had any effect, so it gets the whole error.
        return unpool(error, self.winners, self.input_shape, self.size)

    def onnx(self) -> str:
        square = [self.size] * 2
        return in_onnxs_order(f"MaxPool <kernel_shape = {square}, strides = {square}>")


class Unflatten(Layer):
    """A row of inputs becomes a square picture."""

    channels: Width = 1

    def build(self, shape: Shape, draw: Draw) -> Shape:
        side = math.isqrt(math.prod(shape) // self.channels)
        if (side * side * self.channels,) != shape:
            raise UserError(f"{self} cannot make a square picture of the shape {shape}")
        return side, side, self.channels

    def forward(self, x: Floats, step: Step | None) -> Floats:
        return x.reshape(len(x), *self.output_shape)

    def backward(self, error: Floats) -> Floats:
        return error.reshape(len(error), -1)

    def onnx(self) -> str:
        shape = [-1, *self.output_shape]
        return f"shape = Constant <value_ints = {shape}> () y = Reshape (x, shape)"


class Flatten(Layer):
    """A picture becomes a row, for dense layers."""

    takes_pictures = True

    def build(self, shape: Shape, draw: Draw) -> Shape:
        return (math.prod(shape),)

    def forward(self, x: Floats, step: Step | None) -> Floats:
        return x.reshape(len(x), -1)

    def backward(self, error: Floats) -> Floats:
        return error.reshape(len(error), *self.input_shape)

    def onnx(self) -> str:
        return "y = Flatten (x)"


def _picture(shape: Shape, layer: Layer) -> Shape:
    if len(shape) != 3:
        raise UserError(f"{layer} takes pictures, so it belongs in model.convolutions")
    return shape
