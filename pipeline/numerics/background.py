"""Keeps the first layer sparse when a blank pixel is not zero.

Rashid's inputs are `x = ink + c` with c = 0.01, so no input is zero and every step would touch
every weight. But the `c` part moves all rows of the weights alike. Keep that common movement in
one row `u`, so that `W = V + u`, and the column sums of `V` in another row `s`. Then

    x @ W          is    [ink, c, sum(x)] @ [V; s; u]
    W += x.T @ d   is    [V; s; u] += [ink, sum(ink), c].T @ d

It is the same network and the same update, with two more inputs in place of hundreds.
"""

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.compiler import compiled
from pipeline.numerics.product import affine


def split_weights(weights: Floats) -> Floats:
    """`W` as `[V; s; u]`: (pixels, units) to (pixels + 2, units)."""
    zeros = np.zeros(weights.shape[1], np.float32)
    column_sums = affine(np.ones((1, len(weights)), np.float32), weights, zeros)
    return np.vstack([weights, column_sums, zeros])


def join_weights(split: Floats) -> Floats:
    """`[V; s; u]` as `W`."""
    return split[:-2] + split[-1]


@compiled
def forward_inputs(
    images: Pixels, chosen: Integers, scale: np.float32, blank: np.float32
) -> Floats:
    """`[ink, c, sum(x)]` for the `chosen` rows of `images`, where `x = pixel * scale + blank`."""
    pixels = images.shape[1]
    inputs = np.empty((len(chosen), pixels + 2), np.float32)
    for row in range(len(chosen)):
        image, total = chosen[row], np.uint32(0)
        for pixel in range(pixels):
            inputs[row, pixel] = np.float32(images[image, pixel]) * scale
            total = np.uint32(total + images[image, pixel])
        inputs[row, pixels] = blank
        inputs[row, pixels + 1] = np.float32(total) * scale + np.float32(pixels) * blank
    return inputs


@compiled
def turn_for_update(inputs: Floats) -> None:
    """Turn `[ink, c, sum(x)]` into `[ink, sum(ink), c]`."""
    pixels = inputs.shape[1] - 2
    for row in range(len(inputs)):
        blank, total = inputs[row, pixels], inputs[row, pixels + 1]
        inputs[row, pixels] = total - np.float32(pixels) * blank
        inputs[row, pixels + 1] = blank
