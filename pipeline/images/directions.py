"""Stroke directions: how much edge faces each of eight ways, near each point of a grid.

The method is that of Liu, Nakashima, Sako and Fujisawa, Pattern Recognition 36, 2003. Saved
networks depend on every number here, so other numbers need another name in `model.features`.
"""

import math
from functools import cache

import numpy as np
from numba import float32, uint8

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.preparation import DIRECTIONS, MNIST_SIDE
from pipeline.images.stacks import DEPTH
from pipeline.numerics.kernels.blur import add_blurred_row
from pipeline.numerics.kernels.compiler import compiled, leaf, read_only
from pipeline.numerics.kernels.lanes import pointer_to
from pipeline.numerics.kernels.packing import scratch

_SPAN = 0.9  # of the picture, that the grid's cells cover
_REACH = 1.1  # of the blur, in cells
GAIN, FLOOR = np.float32(14), np.float32(16)  # a feature is GAIN * root - FLOOR, held to 0..255

_ROOT_TWO, _ZERO, _FULL = np.float32(math.sqrt(2)), np.float32(0), np.float32(255)
_PLANES = DIRECTIONS * DEPTH


def directions(stacks: Pixels, grid: int) -> Pixels:
    """Turn (stacks, pixels, DEPTH) into (stacks, features, DEPTH).

    The features are in the order of (grid, grid, DIRECTIONS).
    """
    out = np.empty((len(stacks), grid * grid * DIRECTIONS, DEPTH), np.uint8)
    _directions(out, stacks, blur_weights(math.isqrt(stacks.shape[1]), grid))
    return out


@cache
def blur_weights(side: int, grid: int) -> Floats:
    """Return each pixel's weight at each grid point along one axis, a bell curve: (grid, side)."""
    cell = _SPAN * side / grid
    points = (np.arange(grid) - (grid - 1) / 2) * cell + (side - 1) / 2
    reach = max(_REACH * cell, 1.0)  # in a tiny picture, at least to the next pixel
    distances = (np.arange(side) - points[:, np.newaxis]) / reach
    bell = np.square(np.maximum(0, 1 - distances * distances)) * (15 / 16 / reach)
    # In a larger picture, an edge fills less of a cell. The two axes together make up for that.
    return (bell * math.sqrt(side / MNIST_SIDE)).astype(np.float32)


@compiled(uint8[:, :, ::1], read_only(uint8, 3), read_only(float32, 2))
def _directions(out: Pixels, stacks: Pixels, weights: Floats) -> None:
    grid, side = weights.shape
    ink = scratch(3, (side + 2) * DEPTH)  # three rows of the pictures in turn, with a blank margin
    planes, blurred = scratch(side, _PLANES), scratch(grid * grid, _PLANES)
    for n in range(len(stacks)):
        ink[:], blurred[:] = 0, 0
        _copy_row(ink, stacks[n], 0, side)
        for y in range(side):
            _copy_row(ink, stacks[n], y + 1, side)
            _split_gradients(planes, ink, y)
            add_blurred_row(blurred, planes, _PLANES, weights, y)
        for point in range(grid * grid):
            sums, features = (
                pointer_to(blurred, point, 0),
                pointer_to(out[n], point * DIRECTIONS, 0),
            )
            for k in range(_PLANES):
                features[k] = np.int32(min(max(np.sqrt(sums[k]) * GAIN - FLOOR, _ZERO), _FULL))


@leaf
def _copy_row(ink: Floats, stack: Pixels, y: int, side: int) -> None:
    row, pixels = pointer_to(ink, y % 3, DEPTH), pointer_to(stack, y % side * side, 0)
    for k in range(side * DEPTH):
        row[k] = pixels[k] if y < side else 0


@leaf
def _split_gradients(planes: Floats, ink: Floats, y: int) -> None:
    """Split Sobel's gradient at each pixel of row `y` between its two nearest directions."""
    for x in range(len(planes)):
        above = pointer_to(ink, (y + 2) % 3, x * DEPTH)
        level, below = pointer_to(ink, y % 3, x * DEPTH), pointer_to(ink, (y + 1) % 3, x * DEPTH)
        parts = pointer_to(planes, x, 0)
        for k in range(DEPTH):  # each picture of the stack
            left, middle, right = k, k + DEPTH, k + 2 * DEPTH
            falling, rising = below[right] - above[left], above[right] - below[left]
            across, down = level[right] - level[left], below[middle] - above[middle]
            gx, gy = falling + rising + across + across, falling - rising + down + down
            # Clockwise, from the ink growing to the right.
            parts[k] = max(gx - abs(gy), _ZERO)
            parts[k + DEPTH] = _ROOT_TWO * max(min(gx, gy), _ZERO)
            parts[k + 2 * DEPTH] = max(gy - abs(gx), _ZERO)
            parts[k + 3 * DEPTH] = _ROOT_TWO * max(min(-gx, gy), _ZERO)
            parts[k + 4 * DEPTH] = max(-gx - abs(gy), _ZERO)
            parts[k + 5 * DEPTH] = _ROOT_TWO * max(min(-gx, -gy), _ZERO)
            parts[k + 6 * DEPTH] = max(-gy - abs(gx), _ZERO)
            parts[k + 7 * DEPTH] = _ROOT_TWO * max(min(gx, -gy), _ZERO)
