"""A separable blur, sampled on a grid, that takes its picture a row at a time."""

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import TILE, fma, load, store, zeros


@leaf
def add_blurred_row(sums: Floats, row: Floats, channels: int, weights: Floats, y: int) -> None:
    """`sums[i * grid + j] += weights[i, y] * (weights[j] @ row)`.

    `row` is (side, channels), with a multiple of 128 channels. `weights` is (grid, side), and is
    not zero in one run of each of its rows.
    """
    grid, side = weights.shape
    first = 0
    for j in range(grid):
        while not weights[j, first]:
            first += 1
        for channel in range(0, channels, TILE):
            total, x = zeros(TILE), first
            while x < side and weights[j, x]:
                total, x = fma(weights[j, x], load(row, x, channel, TILE), total), x + 1
            for i in range(grid):
                if weights[i, y]:
                    so_far = load(sums, i * grid + j, channel, TILE)
                    store(sums, i * grid + j, channel, fma(weights[i, y], total, so_far))
