"""Running a network on pictures."""

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.digits import flat
from pipeline.base.errors import UserError
from pipeline.images.deskewing import deskewed
from pipeline.network.activations import NUMBERS, activate
from pipeline.network.backprop import Layer, forward
from pipeline.network.model import Network
from pipeline.numerics.background import forward_inputs, split_weights
from pipeline.numerics.memory import padded
from pipeline.numerics.product import affine

_IMAGES_AT_ONCE = 1024


def logits(network: Network, images: Pixels) -> Floats:
    """The output layer before its activation: (images, classes)."""
    *hidden, last = working_layers(network)
    rows = flat(features(network, images))
    z = np.empty((len(rows), network.sizes[-1]), np.float32)
    for start in range(0, len(rows), _IMAGES_AT_ONCE):
        chosen = np.arange(start, min(start + _IMAGES_AT_ONCE, len(rows)))
        signals = forward(hidden, forward_inputs(rows, chosen, *network.preparation.input_scaling))
        z[chosen] = affine(signals[-1], last.weights, last.biases)
    return z


def classify(network: Network, images: Pixels) -> Integers:
    # From the logits, because two saturated sigmoids round to the same float32.
    return logits(network, images).argmax(axis=1)


def outputs(network: Network, z: Floats) -> Floats:
    """From `logits` to each class's score, between 0 and 1."""
    return activate(NUMBERS[network.activations[-1]], z)


def working_layers(network: Network) -> list[Layer]:
    """A copy of the network, laid out for `numerics`."""
    first, *rest = network.weights
    parts = zip([split_weights(first), *rest], network.biases, network.activations, strict=True)
    return [Layer(padded(weights), biases.copy(), NUMBERS[name]) for weights, biases, name in parts]


def features(network: Network, images: Pixels) -> Pixels:
    """The pictures as the network is to see them: (images, side, side)."""
    side = network.preparation.side
    if images.dtype != np.uint8 or images.shape[1:] != (side, side) or side**2 != network.sizes[0]:
        raise UserError(
            f"the network takes square uint8 pictures of {network.sizes[0]} pixels, "
            f"not {images.dtype} of shape {images.shape[1:]}"
        )
    return deskewed(images) if network.preparation.deskew else images
