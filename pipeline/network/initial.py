"""The network before training."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pipeline.base.arrays import Doubles
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation, feature_count
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.numerics.elementary import log
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Model

MAX_WEIGHTS = 200_000_000


def initial_network(
    model: Model, loss: str, preparation: Preparation, classes: int, seed: int
) -> Network:
    preparation = replace(
        preparation,
        input_range=model.input_range,
        deskew=model.deskew,
        rescale=model.rescale,
        features=model.features,
    )
    inputs = feature_count(model.features, preparation.side)
    sizes = [inputs, *(hidden_units(size, inputs, classes) for size in model.hidden), classes]
    shapes = list(pairwise(sizes))
    if (count := sum(map(math.prod, shapes))) > MAX_WEIGHTS:
        raise UserError(f"model.hidden makes {count:,} weights; the limit is {MAX_WEIGHTS:,}")
    weights = (_draw(model.init, Stream(seed, "weights", n), *s) for n, s in enumerate(shapes))
    return Network(
        weights=tuple(matrix.astype(np.float32) for matrix in weights),
        biases=tuple(np.zeros(units, np.float32) for units in sizes[1:]),
        activations=(*[model.activation] * len(model.hidden), LOSSES[loss].output_activation),
        preparation=preparation,
    )


def hidden_units(size: int | str, inputs: int, classes: int) -> int:
    """A number as it is, or one of the two rules of thumb, rounded down."""
    if isinstance(size, int):
        return size
    if size == "log2":
        return max(1, inputs.bit_length() - 1)
    return math.isqrt(inputs + classes) + int(size.removeprefix("sqrt") or 0)


def _draw(init: str, stream: Stream, inputs: int, units: int) -> Doubles:
    if init == "uniform":
        return 0.1 * stream.uniform(inputs, units)
    fan = inputs if init == "fan_in" else units
    return normal(stream, inputs * units).reshape(inputs, units) / math.sqrt(fan)


def normal(stream: Stream, count: int) -> Doubles:
    """Standard normal numbers, by Marsaglia's polar method."""
    parts, found = [], 0
    while found < count:
        points = stream.uniform(2, 4096)
        squares = points[0] * points[0] + points[1] * points[1]
        inside = (squares > 0) & (squares < 1)
        squares = squares[inside]
        parts.append((points[:, inside] * np.sqrt(-2 * log(squares) / squares)).ravel())
        found += len(parts[-1])
    return np.concatenate(parts)[:count]
