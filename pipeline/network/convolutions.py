"""The layers for pictures, whose batches are (batch, height, width, channels)."""

import math

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.errors import UserError
from pipeline.network.layers import Draw, Gradients, Layer, Shape, in_onnxs_order
from pipeline.numerics.batches import Step
from pipeline.numerics.pictures import Window, channel_sums, convolve, patch_gradients, unpool
from pipeline.settings.schema import Filters, KernelSize, Padding, Width


class Convolution(Layer):
    """Each filter is a dense unit that looks at one square patch at a time, all over the picture.

    With max-pooling, each square of a filter's outputs then gives only its largest.
    """

    filters: Filters = 32
    kernel: KernelSize = 3  # the side of a patch
    padding: Padding = 1  # rows and columns of zeros at each edge
    pool: KernelSize = 2  # the side of a square; outputs that fill none are dropped

    takes_pictures = True

    def build(self, shape: Shape, draw: Draw) -> Shape:
        if len(shape) != 3:
            raise UserError(f"{self} takes pictures, so it belongs in model.convolutions")
        if self.padding >= self.kernel:
            raise UserError(f"the padding of {self} must be less than its kernel")
        self.window = Window(self.kernel, self.padding, self.pool)
        height, width = (self.window.outputs(side) // self.pool for side in shape[:2])
        if min(height, width) < 1:
            raise UserError(f"{self} does not fit its {shape[0]}x{shape[1]} input")
        self.weights = draw(self.kernel * self.kernel * shape[2], self.filters)
        self.biases = np.zeros(self.filters, np.float32)
        return height, width, self.filters

    def kernels(self) -> Floats:
        """Return the weights as (kernel, kernel, channels, filters)."""
        return self.weights.reshape(self.kernel, self.kernel, -1, self.filters)

    def forward(self, x: Floats, step: Step | None) -> Floats:
        # The largest `patch @ weights + biases` in each square, and which patch gave it.
        y, self.winners = convolve(x, self.weights, self.biases, self.window)
        self.x = x
        return y

    def gradients(self, error: Floats) -> Gradients:
        # As for a dense layer, where each winning patch is a sample.
        return {
            "weights": patch_gradients(self.x, error, self.winners, self.window),
            "biases": channel_sums(error),
        }

    def backward(self, error: Floats) -> Floats:
        # Only the output that won its square had any effect, so it gets the whole error.
        error = unpool(error, self.winners, self.x.shape, self.window)
        # An input collects the errors of the patches that it is in. That is a convolution too, with
        # the kernels turned by half a circle, and with channels and filters changing places.
        channels = self.x.shape[-1]
        turned = self.kernels()[::-1, ::-1].swapaxes(2, 3).reshape(-1, channels)
        window = Window(self.kernel, padding=self.kernel - 1 - self.padding)
        below, _ = convolve(error, turned, np.zeros(channels, np.float32), window)
        return below

    def onnx(self) -> str:
        square = [self.pool] * 2
        return in_onnxs_order(f"""
            shape = Constant <value_ints = {list(self.kernels().shape)}> ()
            kernels = Reshape (weights, shape)
            filters = Transpose <perm = [3, 2, 0, 1]> (kernels)
            outputs = Conv <pads = {[self.padding] * 4}> (planes, filters, biases)
            result = MaxPool <kernel_shape = {square}, strides = {square}> (outputs)
        """)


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
