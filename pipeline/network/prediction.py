"""Running a network on pictures."""

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.errors import UserError
from pipeline.base.preparation import feature_count
from pipeline.images.features import features
from pipeline.images.moments import normalised
from pipeline.network.activations import ACTIVATIONS
from pipeline.network.backprop import Layer, forward
from pipeline.network.losses import OUTPUT_ACTIVATIONS
from pipeline.network.model import Network
from pipeline.numerics.batches import as_inputs
from pipeline.numerics.threads import share_out


def logits(network: Network, images: Pixels) -> Floats:
    """The output layer before its activation: (images, classes)."""
    layers, preparation = layers_of(network), network.preparation
    rows = features(seen_by(network, images), preparation.features)
    z = np.empty((len(rows), network.sizes[-1]), np.float32)

    def run(part: slice) -> None:
        chosen = np.arange(*part.indices(len(rows)))
        z[part] = forward(layers, as_inputs(rows, chosen, preparation.input_scaling))[-1].z

    share_out(run, len(rows))
    return z


def classify(network: Network, images: Pixels) -> Integers:
    # From the logits, because two saturated sigmoids round to the same float32.
    return logits(network, images).argmax(axis=1)


def outputs(network: Network, z: Floats) -> Floats:
    """From `logits` to each class's score, between 0 and 1."""
    return layers_of(network)[-1].activation.function(z)


def layers_of(network: Network) -> list[Layer]:
    *hidden, output = network.activations
    activations = [*(ACTIVATIONS[name] for name in hidden), OUTPUT_ACTIVATIONS[output]]
    return list(map(Layer, network.weights, network.biases, activations))


def seen_by(network: Network, images: Pixels) -> Pixels:
    """The pictures as the network is to see them: (images, side, side)."""
    side = network.preparation.side
    inputs = feature_count(network.preparation.features, side)
    if images.dtype != np.uint8 or images.shape[1:] != (side, side) or inputs != network.sizes[0]:
        raise UserError(
            f"the network takes square uint8 pictures of {side * side} pixels, "
            f"not {images.dtype} of shape {images.shape[1:]}"
        )
    return normalised(images, network.preparation.deskew, network.preparation.rescale)
