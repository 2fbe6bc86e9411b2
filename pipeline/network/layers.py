"""The kinds of layer. To add one, add a class: see docs/extending.md.

A batch has a row for each sample. `error` is the loss's gradient with respect to a layer's output.
"""

import re
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.errors import UserError
from pipeline.network.activations import ACTIVATIONS, times
from pipeline.numerics.batches import Step
from pipeline.numerics.formulas import elementwise, flushed
from pipeline.numerics.pictures import channel_sums
from pipeline.numerics.products import OuterProduct, affine, matmul
from pipeline.numerics.sums import column_sums, row_sums, softmax
from pipeline.settings.checking import checked_options
from pipeline.settings.schema import Width

Shape = tuple[int, ...]  # of one sample
Draw = Callable[[int, int], Floats]  # from the numbers of inputs and units to new weights
Gradients = dict[str, Any]  # by the name of the array

LAYERS: dict[str, type["Layer"]] = {}


@dataclass_transform(eq_default=False)
class Layer:
    """A subclass is a dataclass of its options. Settings and files know it by its `kind`."""

    kind: ClassVar[str]  # the class's name, in lower case with underscores
    smallest_batch: ClassVar[int] = 1
    takes_pictures: ClassVar[bool] = False  # only, and not rows; see convolutions.py

    def __init_subclass__(cls, listed: bool = True) -> None:
        dataclass(eq=False)(cls)
        cls.kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if listed:
            LAYERS[cls.kind] = cls

    def build(self, shape: Shape, draw: Draw) -> Shape:
        """Set the layer's arrays as attributes, and return the shape of its output."""
        return shape

    def forward(self, x: Floats, step: Step | None) -> Floats:
        """Return the output, and keep what the two methods below need. Only training has a step."""
        raise NotImplementedError

    def gradients(self, error: Floats) -> Gradients:
        """Return the loss's gradient with respect to each array that is learned."""
        return {}

    def backward(self, error: Floats) -> Floats:
        """Return the loss's gradient with respect to the input. It is called after `gradients`."""
        raise NotImplementedError

    def onnx(self) -> str | None:
        """Return ONNX operators that make `y` from `x` and the layer's arrays."""
        return None

    # A subclass has no need to change what follows.

    def connect(self, shape: Shape, draw: Draw) -> Shape:
        """Build the layer, and note which arrays that gave it."""
        self.input_shape, self.output_shape = shape, tuple(self.build(shape, draw))
        arrays = {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        self.array_shapes = {name: array.shape for name, array in arrays.items()}
        self.round_arrays()
        self._as_built = {*vars(self), "_as_built"}
        return self.output_shape

    def bare_copy(self) -> Self:
        """Return a copy that shares the arrays, without the batch that `forward` has kept."""
        bare = copy(self)
        for name in vars(self).keys() - self._as_built:
            delattr(bare, name)
        return bare

    def arrays(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in self.array_shapes}

    def round_arrays(self) -> None:
        """Make each array float32."""
        vars(self).update({name: np.asarray(a, np.float32) for name, a in self.arrays().items()})

    def description(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}  # type: ignore[call-overload]


def no_weights(inputs: int, units: int) -> Floats:
    """Draw weights that take no memory, for a layer whose own will come later."""
    return np.broadcast_to(np.float32(0), (inputs, units))


def layer_from(description: Mapping[str, Any]) -> Layer:
    """Return the layer, not yet built, for a `kind` and any of its options."""
    options = dict(description)
    kind = options.pop("kind", None)
    if not isinstance(kind, str) or kind not in LAYERS:
        raise UserError(f"a layer's kind must be one of {', '.join(LAYERS)}, not {kind!r:.80}")
    return checked_options(LAYERS[kind], options, kind)


class Dense(Layer):
    """Each unit is a weighted sum of all the inputs."""

    units: Width = 100

    def build(self, shape: Shape, draw: Draw) -> Shape:
        self.weights = draw(_row(shape, self), self.units)
        self.biases = np.zeros(self.units, np.float32)
        return (self.units,)

    def forward(self, x: Floats, step: Step | None) -> Floats:
        self.x = x
        return affine(x, self.weights, self.biases)  # x @ weights + biases

    def gradients(self, error: Floats) -> Gradients:
        return {
            "weights": OuterProduct(self.x, error),  # x.T @ error
            "biases": column_sums(error),
        }

    def backward(self, error: Floats) -> Floats:
        return matmul(error, self.weights.T)

    def onnx(self) -> str:
        return "y = Gemm (x, weights, biases)"


class Activation(Layer):
    """One of the functions in activations.py, for each number alone."""

    name: str = "relu"

    def __post_init__(self) -> None:
        if self.name not in ACTIVATIONS:
            choices = ", ".join(ACTIVATIONS)
            raise UserError(f"an activation must be one of {choices}, not {self.name[:80]!r}")

    def forward(self, x: Floats, step: Step | None) -> Floats:
        self.z, self.y = x, ACTIVATIONS[self.name].function(x)
        return self.y

    def backward(self, error: Floats) -> Floats:
        return times(ACTIVATIONS[self.name].slope)(error, self.z, self.y)  # error * slope(z, y)

    def onnx(self) -> str | None:
        operator = ACTIVATIONS[self.name].onnx
        return f"y = {operator} (x)" if operator else None


class Softmax(Layer):
    """Each sample's numbers become probabilities."""

    def build(self, shape: Shape, draw: Draw) -> Shape:
        return (_row(shape, self),)

    def forward(self, x: Floats, step: Step | None) -> Floats:
        self.y = softmax(x)
        return self.y

    def backward(self, error: Floats) -> Floats:
        return self.y * (error - row_sums(error * self.y))

    def onnx(self) -> str:
        return "y = Softmax (x)"


class BatchNorm(Layer):
    """Ioffe and Szegedy's: each unit is brought to mean 0 and variance 1, then scaled and shifted.

    Training takes the mean and variance of the batch. Predicting takes their running averages.
    In a picture, a channel is one unit, and each pixel counts as a sample.
    """

    smallest_batch = 2

    def build(self, shape: Shape, draw: Draw) -> Shape:
        self.scale, self.shift = np.ones(shape[-1], np.float32), np.zeros(shape[-1], np.float32)
        self.mean, self.variance = np.zeros(shape[-1], np.float32), np.ones(shape[-1], np.float32)
        return shape

    def forward(self, x: Floats, step: Step | None) -> Floats:
        self.count = x.size // x.shape[-1]
        self.uses_batch = step is not None and len(x) > 1  # an epoch may end with a single sample
        mean: Any = channel_sums(x) / self.count if self.uses_batch else self.mean
        self.centred = self._minus(x, mean)
        variance: Any = self.variance
        if self.uses_batch:
            variance = channel_sums(self.centred, self.centred) / self.count
            self._follow(self.mean, mean)
            self._follow(self.variance, variance * (self.count / (self.count - 1)))
        self.factor = self._inverse_deviation(variance)
        return self._scaled(self.centred, self.factor * self.scale, self.shift)

    def gradients(self, error: Floats) -> Gradients:
        by_scale, by_shift = channel_sums(error, self.centred) * self.factor, channel_sums(error)
        # Each input also moves the batch's mean and variance, which takes two terms off its error.
        share = 1 / self.count if self.uses_batch else 0
        self.terms = by_shift * share, by_scale * self.factor * share
        return {"scale": by_scale, "shift": by_shift}

    def backward(self, error: Floats) -> Floats:
        return self._passed_back(error, self.centred, *self.terms, self.factor * self.scale)

    def onnx(self) -> str:
        operator = "BatchNormalization <epsilon = 1e-5>"
        if len(self.input_shape) == 1:
            return f"y = {operator} (x, scale, shift, mean, variance)"
        return in_onnxs_order(f"result = {operator} (planes, scale, shift, mean, variance)")

    _minus = staticmethod(elementwise(lambda x, mean: x - mean))
    _inverse_deviation = staticmethod(elementwise(lambda variance: 1 / np.sqrt(variance + 1e-5)))
    _scaled = staticmethod(elementwise(lambda centred, factor, shift: centred * factor + shift))

    @staticmethod
    @elementwise
    def _follow(average: Floats, value: Floats) -> None:
        average[...] = flushed(average + 0.1 * (value - average))

    @staticmethod
    @elementwise
    def _passed_back(
        error: Floats, centred: Floats, by_mean: Floats, by_variance: Floats, factor: Floats
    ) -> Floats:
        return (error - by_mean - centred * by_variance) * factor


def _row(shape: Shape, layer: Layer) -> int:
    if len(shape) != 1:
        raise UserError(f"{layer} takes rows and not pictures, so it belongs in model.hidden")
    return shape[0]


def in_onnxs_order(operators: str) -> str:
    """Wrap operators that make `result` from `planes`, which have the channels before the rows."""
    return f"""
        planes = Transpose <perm = [0, 3, 1, 2]> (x)
        {operators}
        y = Transpose <perm = [0, 2, 3, 1]> (result)
    """


def activation_layer(name: str) -> Layer:
    """Return the layer for `softmax`, or for a name in activations.py."""
    return Softmax() if name == "softmax" else Activation(name)
