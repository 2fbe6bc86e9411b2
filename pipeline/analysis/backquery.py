"""The picture that a network has in mind for each class. No tracked file depends on these bits."""

import numpy as np
from scipy.special import logit, softmax

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.digits import flat
from pipeline.images.features import features
from pipeline.network.layers import Activation, Dense
from pipeline.network.model import Network
from pipeline.network.prediction import seen_by

_LOW, _HIGH = 0.01, 0.99
_EXAMPLES, _NEIGHBOURS, _NEARNESS = 2000, 16, 0.5
_STEPS, _STEP_SIZE, _PULL_TO_MEAN = 40, 0.06, 0.04


def is_invertible(network: Network) -> bool:
    """Say whether it has Rashid's form: dense layers of sigmoids, on pixels."""
    is_dense = list(map(type, network.layers)) == [Dense, Activation] * len(network.weights)
    is_on_pixels = network.preparation.features == "pixels"
    return is_dense and is_on_pixels and set(network.activations) == {"sigmoid"}


def back_query(network: Network) -> Floats:
    """Run each target backwards through sigmoid layers, as Rashid does: (classes, inputs)."""
    signal = _LOW + (_HIGH - _LOW) * np.eye(network.sizes[-1])
    for weights in reversed(network.weights):
        signal = logit(signal) @ weights.T
        signal -= signal.min(axis=1, keepdims=True)
        signal /= np.maximum(signal.max(axis=1, keepdims=True), 1e-30)
        signal = _LOW + (_HIGH - _LOW) * signal
    return signal.astype(np.float32)


def gradient_ascent(network: Network, images: Pixels) -> Floats:
    """Return the mean image, changed to raise each class's score. Any network can do this.

    Plain gradients give speckle, so each step is multiplied by the covariance of `images`, which
    keeps to the ways in which handwriting varies. Their labels play no part. A step is thus a mix
    of examples, and the same mix of their pixels shows what it does to any other features.
    """
    examples = seen_by(network, images[:: 1 + len(images) // _EXAMPLES])
    both = np.hstack(
        [features(examples, network.preparation.features), flat(examples)]
    ) / np.float32(255)
    inputs, classes = network.sizes[0], network.sizes[-1]
    mean = both.mean(axis=0)
    deviations, found = both - mean, np.tile(mean, (classes, 1))
    labels = np.arange(classes).repeat(_NEIGHBOURS)
    for step in range(_STEPS):
        # At one point alone, every ReLU that serves the class may be off.
        chosen = np.arange(step * _NEIGHBOURS, (step + 1) * _NEIGHBOURS)
        nearby = (found[:, np.newaxis] + _NEARNESS * deviations.take(chosen, 0, mode="wrap"))[
            ..., :inputs
        ]
        gradients = input_gradients(network, nearby.reshape(len(labels), -1), labels)
        uphill = (
            gradients.reshape(nearby.shape).mean(axis=1) @ deviations[:, :inputs].T @ deviations
        )
        uphill /= np.maximum(np.abs(uphill).max(axis=1, keepdims=True), 1e-30)
        found = (found + _STEP_SIZE * uphill + _PULL_TO_MEAN * (mean - found)).clip(0, 1)
    return found[:, inputs:]


def input_gradients(network: Network, x: Floats, labels: Integers) -> Floats:
    """Return the gradient of each label's log-softmax with respect to its row of ink, `x`."""
    low, high = network.preparation.input_range
    to_logits = Network(network.layers[:-1], network.preparation)
    z = to_logits.forward((low + (high - low) * x).astype(np.float32))
    to_logits.backward(np.eye(z.shape[1], dtype=np.float32)[labels] - softmax(z, axis=1))
    first, error = min(to_logits.errors.items())  # where training stops passing it back
    for layer in reversed(to_logits.layers[: first + 1]):
        error = layer.backward(error)
    return error * (high - low)
