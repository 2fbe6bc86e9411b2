"""The losses. To add one, add an entry: see docs/extending.md."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pipeline.numerics.formulas import elementwise

OfOutputs = Callable[[Any, Any], Any]  # a function of the outputs y and the targets t


class Loss(NamedTuple):
    output: str  # the network's last layer: softmax, or an activation
    value: OfOutputs  # a sample's loss is the sum of its row
    gradient: OfOutputs  # of that sum, with respect to y
    from_logits: bool  # the gradient is with respect to the last layer's input instead


def loss(output: str, value: OfOutputs, gradient: OfOutputs, from_logits: bool = False) -> Loss:
    """The two functions get an exp and a log that have the same bits on any CPU."""
    return Loss(output, elementwise(value), elementwise(gradient), from_logits)


LOSSES = {
    "squared_error": loss(
        output="sigmoid",
        value=lambda y, t: (y - t) ** 2 / 2,
        gradient=lambda y, t: y - t,
    ),
    "cross_entropy": loss(
        output="softmax",
        value=lambda y, t: -t * np.log(y),
        gradient=lambda y, t: y - t,  # this is -t / y, already passed back through the softmax
        from_logits=True,
    ),
}
