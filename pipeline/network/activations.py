"""The activation functions. To add one, add an entry: see docs/extending.md."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pipeline.numerics.formulas import elementwise


class Function(NamedTuple):
    function: Callable[[Any], Any]  # y, from z
    slope: Callable[[Any, Any], Any]  # dy/dz, from z and y
    onnx: str = ""  # the ONNX operator that does the same, with any attributes


def activation(
    function: Callable[[Any], Any], slope: Callable[[Any, Any], Any], onnx: str = ""
) -> Function:
    """The two functions get an exp, log and tanh that have the same bits on any CPU."""
    return Function(elementwise(function), elementwise(slope), onnx)


@cache
def times(slope: Callable[[Any, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Return the chain rule for that slope, as one pass over the arrays."""
    return elementwise(lambda error, z, y: error * slope(z, y))


ACTIVATIONS = {
    "sigmoid": activation(
        # Beyond ±40, squares of the outputs would be denormal numbers, which are slow.
        function=lambda z: 1 / (1 + np.exp(-np.clip(z, -40, 40))),
        slope=lambda z, y: y * (1 - y),
        onnx="Sigmoid",
    ),
    "tanh": activation(
        function=lambda z: np.tanh(z),
        slope=lambda z, y: 1 - y * y,
        onnx="Tanh",
    ),
    "relu": activation(
        function=lambda z: np.maximum(z, 0),
        slope=lambda z, y: np.where(z > 0, 1, 0),
        onnx="Relu",
    ),
    "leaky_relu": activation(
        function=lambda z: np.where(z > 0, z, 0.01 * z),
        slope=lambda z, y: np.where(z > 0, 1, 0.01),
        onnx="LeakyRelu <alpha = 0.01>",
    ),
}
