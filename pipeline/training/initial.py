"""The network before training: its layers, from the settings, and their first weights."""

import math
from dataclasses import replace
from itertools import count, groupby

import numpy as np

from pipeline.base.arrays import Doubles, Floats
from pipeline.base.errors import UserError
from pipeline.base.preparation import DIRECTIONS, Preparation, feature_count
from pipeline.network.convolutions import Convolution, Flatten, Unflatten
from pipeline.network.layers import (
    Activation,
    BatchNorm,
    Dense,
    Draw,
    Layer,
    Shape,
    activation_layer,
    layer_from,
    no_weights,
)
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.numerics.elementary import log
from pipeline.numerics.random import Stream
from pipeline.settings.checking import checked_options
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
    inputs, numbers = feature_count(model.features, preparation.side), count()

    def built(draw: Draw) -> Network:
        output = Dense(classes), activation_layer(LOSSES[loss].output)
        layers = [*picture_layers(model), *_hidden_layers(model, inputs, classes), *output]
        shapes: list[Shape] = [(inputs,)]
        try:
            for layer in layers:
                shapes.append(layer.connect(shapes[-1], draw))
        except UserError as error:
            raise UserError(f"{error}{_sides(shapes)}") from None
        return Network(layers, preparation)

    def random_weights(inputs: int, units: int) -> Floats:
        stream = Stream(seed, "weights", next(numbers))
        return _draw(model.init, stream, inputs, units).astype(np.float32)

    if (size := sum(weights.size for weights in built(no_weights).weights)) > MAX_WEIGHTS:
        settings = "model.hidden and model.convolutions"
        raise UserError(f"{settings} make {size:,} weights; the limit is {MAX_WEIGHTS:,}")
    return built(random_weights)


def picture_layers(model: Model) -> list[Layer]:
    """Return the layers for `model.convolutions`, not yet built."""
    layers: list[Layer] = []
    for entry in model.convolutions:
        if isinstance(entry, dict) and "kind" in entry:
            layers.append(layer_from(entry))
            continue
        options = entry if isinstance(entry, dict) else {"filters": entry}
        block = checked_options(Convolution, options, "a block")
        if "padding" not in options:  # then an odd kernel keeps the picture's size
            block.padding = (block.kernel - 1) // 2
        layers += block, *_ending(model)
    channels = 1 if model.features == "pixels" else DIRECTIONS
    return [Unflatten(channels), *layers, Flatten()] if layers else []


def _ending(model: Model) -> list[Layer]:
    return [*([BatchNorm()] if model.batch_norm else []), Activation(model.activation)]


def _sides(shapes: list[Shape]) -> str:
    sides = [side for side, _ in groupby(f"{s[0]}x{s[1]}" for s in shapes if len(s) == 3)]
    advice = "; in model.convolutions, use fewer blocks, more padding or less pooling"
    return f". The picture shrinks from {' to '.join(sides)}{advice}" if sides[1:] else ""


def _hidden_layers(model: Model, inputs: int, classes: int) -> list[Layer]:
    layers = []
    for entry in model.hidden:
        if isinstance(entry, dict):
            layers.append(layer_from(entry))
            continue
        layers.append(Dense(hidden_units(entry, inputs, classes)))
        layers += _ending(model)
    return layers


def hidden_units(size: int | str, inputs: int, classes: int) -> int:
    """Return a number as it is, or one of the two rules of thumb, rounded down."""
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
    """Return standard normal numbers, by Marsaglia's polar method."""
    parts, found = [], 0
    while found < count:
        points = stream.uniform(2, 4096)
        squares = points[0] * points[0] + points[1] * points[1]
        inside = (squares > 0) & (squares < 1)
        squares = squares[inside]
        parts.append((points[:, inside] * np.sqrt(-2 * log(squares) / squares)).ravel())
        found += len(parts[-1])
    return np.concatenate(parts)[:count]
