"""The losses, each with the output activation that makes its gradient simple.

Training only reports a loss's value. It learns from the gradient, which starts as `y - t` for both.
"""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.base.arrays import Floats
from pipeline.network.activations import ACTIVATIONS, Activation
from pipeline.numerics.sums import add_cross_entropies, add_squared_errors, softmax


class Loss(NamedTuple):
    output_activation: str
    add: Callable[[float, Floats, Floats], float]  # to a total, for outputs and targets


LOSSES = {
    "squared_error": Loss("sigmoid", add_squared_errors),  # ½ e·e
    "cross_entropy": Loss("softmax", add_cross_entropies),  # -t·log(y)
}

# Its slope cancels against that of the cross-entropy.
SOFTMAX = Activation(function=softmax, slope=lambda z, y: 1, onnx="Softmax")
OUTPUT_ACTIVATIONS = {"sigmoid": ACTIVATIONS["sigmoid"], "softmax": SOFTMAX}
