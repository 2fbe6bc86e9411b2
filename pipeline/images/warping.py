"""Random distortions, drawn afresh for each image in each epoch.

Where an output pixel comes from is a weighted sum of a few fixed patterns: a constant and its own
`y` and `x` make any affine warp, and a grid of smooth bumps adds an elastic one. So a warp is just
two rows of weights, one for the source row and one for the source column.
"""

import math

import numpy as np
from numba import float32, intp, uint8

from pipeline.base.arrays import Floats, Pixels
from pipeline.images.sampler import between, locate
from pipeline.images.stacks import DEPTH
from pipeline.numerics.elementary import sine_and_cosine
from pipeline.numerics.kernels.compiler import compiled, read_only
from pipeline.numerics.kernels.lanes import fma, pointer_to
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Warp

_BUMPS_PER_SIDE = 5


class Warps:
    """Random warps for so many pictures. The pictures of one stack share theirs."""

    def __init__(self, warp: Warp, stream: Stream, count: int, side: int) -> None:
        self._side, self._patterns = side, patterns_for(warp, side)
        self._weights = random_weights(warp, stream, math.ceil(count / DEPTH), len(self._patterns))

    def applied(self, stacks: Pixels, first: int) -> Pixels:
        """Apply the warps to the stacks from number `first` on."""
        out, weights = np.empty_like(stacks), self._weights[first : first + len(stacks)]
        _warp(out, stacks[: len(weights)], self._side, weights, self._patterns)
        return out


def patterns_for(warp: Warp, side: int) -> Floats:
    """Return the displacements that a warp is a weighted sum of: (patterns, pixels)."""
    y, x = np.indices((side, side)).reshape(2, -1)
    centre = (side - 1) / 2
    patterns = [np.ones(side * side), y - centre, x - centre]
    if warp.elastic:
        # Each bump reaches two grid points each way, and is close to a Gaussian.
        spacing = (side - 1) / (_BUMPS_PER_SIDE - 1)
        distances = [(np.arange(side) / spacing - n) / 2 for n in range(_BUMPS_PER_SIDE)]
        bumps = [np.square(np.maximum(0, 1 - d * d)) for d in distances]
        length = np.sqrt(sum(bump * bump for bump in bumps))  # the same spread at every pixel
        patterns += [
            (down / length)[y] * (across / length)[x] for down in bumps for across in bumps
        ]
    return np.array(patterns, np.float32)


def random_weights(warp: Warp, stream: Stream, count: int, patterns: int) -> Floats:
    """Return each warp's weights for the patterns, along both axes: (count, 2, patterns)."""
    angle, shear, scale_y, scale_x, shift_y, shift_x = stream.uniform(6, count)
    sine, cosine = sine_and_cosine(warp.rotation * angle)
    shear, scale_y, scale_x = warp.shear * shear, 1 + warp.scale * scale_y, 1 + warp.scale * scale_x
    weights = np.empty((count, 2, patterns), np.float32)
    weights[:, 0, :3] = np.transpose([warp.shift * shift_y, scale_y * cosine, scale_y * sine])
    weights[:, 1, :3] = np.transpose(
        [warp.shift * shift_x, scale_x * (shear * cosine - sine), scale_x * (cosine + shear * sine)]
    )
    # A uniform number between -1 and 1 has a standard deviation of 1 / sqrt(3).
    weights[:, :, 3:] = warp.elastic * math.sqrt(3) * stream.uniform(count, 2, patterns - 3)
    return weights


@compiled(uint8[:, :, ::1], read_only(uint8, 3), intp, read_only(float32, 3), read_only(float32, 2))
def _warp(out: Pixels, stacks: Pixels, side: int, weights: Floats, patterns: Floats) -> None:
    pixels = side * side
    sources = np.empty((2, pixels), np.float32)
    ink = np.zeros((pixels + side + 2, DEPTH), np.float32)  # blank beyond the picture
    for n in range(len(stacks)):
        sources[:] = (side - 1) / 2
        for axis in range(2):
            for pattern in range(len(patterns)):
                weight = weights[n, axis, pattern]
                for pixel in range(pixels):
                    sources[axis, pixel] = fma(
                        weight, patterns[pattern, pixel], sources[axis, pixel]
                    )
        rows, columns, stack, result = sources[0], sources[1], stacks[n], out[n]
        levels, given_levels = pointer_to(ink, 0, 0), pointer_to(stack, 0, 0)
        for k in range(pixels * DEPTH):
            levels[k] = given_levels[k]
        places = locate(side, rows, columns)
        for pixel in range(pixels):
            down, across = (
                rows[pixel] - np.floor(rows[pixel]),
                columns[pixel] - np.floor(columns[pixel]),
            )
            top, bottom = (
                pointer_to(ink, places[pixel], 0),
                pointer_to(ink, places[pixel] + side, 0),
            )
            to = pointer_to(result, pixel, 0)
            for k in range(DEPTH):
                to[k] = between(top[k], top[k + DEPTH], bottom[k], bottom[k + DEPTH], down, across)
