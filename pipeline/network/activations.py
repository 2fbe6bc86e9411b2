"""The hidden layers' activation functions. To add one, add an entry: see docs/extending.md."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pipeline.numerics.formulas import elementwise


class Activation(NamedTuple):
    function: Callable[[Any], Any]  # y, from z
    slope: Callable[[Any, Any], Any]  # dy/dz, from z and y
    onnx: str = ""  # the ONNX operator that does the same, with any attributes


def activation(
    function: Callable[[Any], Any], slope: Callable[[Any, Any], Any], onnx: str = ""
) -> Activation:
    """Compiled, and with an exp, log and tanh that have the same bits on any CPU."""
    return Activation(elementwise(function), elementwise(slope), onnx)


ACTIVATIONS = {
    "sigmoid": activation(
        function=lambda z: 1 / (1 + np.exp(-z)),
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
