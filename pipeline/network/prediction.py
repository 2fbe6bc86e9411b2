"""Running a network on pictures."""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.errors import UserError
from pipeline.base.preparation import feature_count
from pipeline.images.features import features
from pipeline.images.moments import normalised
from pipeline.network.layers import Layer
from pipeline.network.losses import Loss
from pipeline.network.model import Network
from pipeline.numerics.batches import as_inputs, forward_in_batches


def logits(network: Network, images: Pixels) -> Floats:
    """Return the last layer's input: (images, classes)."""
    rows = features(seen_by(network, images), network.preparation.features)
    # A layer keeps what passes through it, so a copy leaves the network free for other threads.
    to_logits = Network(network.layers[:-1], network.preparation)
    z = np.empty((len(rows), network.sizes[-1]), np.float32)
    forward_in_batches(to_logits, rows, network.preparation.input_scaling, z)
    return z


def classify(network: Network, images: Pixels) -> Integers:
    # From the logits, because two saturated sigmoids round to the same float32.
    return logits(network, images).argmax(axis=1)


def outputs(network: Network, z: Floats) -> Floats:
    """Turn logits into each class's score, between 0 and 1."""
    return network.layers[-1].bare_copy().forward(z, None)


def inputs_for(network: Network, images: Pixels) -> Floats:
    """Return what the first layer takes: (images, inputs)."""
    rows = features(seen_by(network, images), network.preparation.features)
    return as_inputs(rows, np.arange(len(rows)), network.preparation.input_scaling)


class Passage(NamedTuple):
    """What a batch does in one layer. Gradients are those of the batch's mean loss."""

    layer: Layer
    activations: Floats  # its output: (images, units)
    error: Floats | None  # the gradient with respect to that, where training needs it
    gradients: dict[str, Floats]  # with respect to each array that it learns


def passages(network: Network, x: Floats, targets: Floats, loss: Loss) -> list[Passage]:
    """Pass the inputs forward and their error back, as when predicting. Nothing is learned."""
    network = Network(network.layers, network.preparation)
    error = loss.gradient(network.forward(x), targets) / len(x)
    gradients = network.backward(error, loss.from_logits)
    return [
        Passage(
            layer,
            network.signals[n],
            network.errors.get(n),
            {name: np.asarray(gradient) for name, gradient in gradients[n].items()},
        )
        for n, layer in enumerate(network.layers)
    ]


def seen_by(network: Network, images: Pixels) -> Pixels:
    """Return the pictures as the network is to see them: (images, side, side)."""
    side = network.preparation.side
    inputs = feature_count(network.preparation.features, side)
    if images.dtype != np.uint8 or images.shape[1:] != (side, side) or inputs != network.sizes[0]:
        raise UserError(
            f"the network takes square uint8 pictures of {side * side} pixels, "
            f"not {images.dtype} of shape {images.shape[1:]}"
        )
    return normalised(images, network.preparation.deskew, network.preparation.rescale)
