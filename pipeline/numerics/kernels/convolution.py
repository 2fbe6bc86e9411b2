"""Convolution and pooling, a few pictures at a time. See frames.py for the matrices.

Both kernels take `geometry, x, weights, biases, out, winners`. `weights` and `biases` are padded,
as in ../memory.py. `winners` may be empty. They work on one line of filters at a time.
"""

from typing import Any

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.calls import Call, matrix_of
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.frames import (
    ROWS,
    SUMS,
    Geometry,
    blank,
    corners_of,
    fill,
    geometry_of,
    keep,
    largest_of,
    my_share,
    offsets_of,
    pool,
)
from pipeline.numerics.kernels.lanes import (
    LINE,
    add_multiples,
    fma,
    gather,
    lanes_at,
    pointer_to,
    put,
    zeros,
)
from pipeline.numerics.kernels.packing import scratch

_TILES = 48  # the most that a frame is to hold, unless one picture has more


def direct(call: Call, part: int) -> None:
    """Each output is one chain over its patch. Patches that straddle two rows go unused."""
    g, x = geometry_of(call), matrix_of(call, 1)
    weights, biases = matrix_of(call, 2), matrix_of(call, 3)
    out, winners = matrix_of(call, 4), matrix_of(call, 5)
    pixels, offsets = g.rows * g.across, offsets_of(g, 1)
    frame, y = blank(1, g.area + ROWS * g.step), scratch(1, (pixels + ROWS) * LINE)
    first, last = my_share(call, part, len(x))
    for sample in range(first, last):
        fill(frame, x, sample, sample + 1, g)
        for column in range(0, g.filters, LINE):
            all_zeros = pointer_to(offsets, 0, len(weights))
            start = gather(pointer_to(biases, 0, column), all_zeros, SUMS)
            for pixel in range(0, pixels, ROWS):
                totals = start
                for n in range(len(weights)):
                    inputs = pointer_to(frame, 0, pixel * g.step + pointer_to(offsets, 0, 0)[n])
                    line = lanes_at(pointer_to(weights, n, 0), column, LINE)
                    if g.step == 1:  # a constant step needs no registers
                        totals = add_multiples(totals, inputs, 1, line)
                    else:
                        totals = add_multiples(totals, inputs, g.step, line)
                put(pointer_to(y, 0, 0), pixel * LINE, totals)
            pool(out, winners, sample, column, pointer_to(y, 0, 0), g.across, g)


def winograd(call: Call, part: int) -> None:
    """Convolve 3 x 3 patches by Lavin and Gray's F(2 x 2, 3 x 3), with 16 products for 36.

    A tile of 4 x 4 inputs and the weights are each turned into 16 numbers, by sums and halves.
    Their products, summed over the channels, are turned into 2 x 2 outputs.
    """
    g, x, biases = geometry_of(call), matrix_of(call, 1), pointer_to(matrix_of(call, 3), 0, 0)
    out, winners = matrix_of(call, 4), matrix_of(call, 5)
    down, across, lines = (g.rows + 1) // 2, (g.columns + 1) // 2, -(-g.filters // LINE)
    tiles = down * across
    at_once = max(1, _TILES // tiles)
    frame, corners = blank(1, at_once * g.area + LINE), corners_of(g, at_once, 2)
    u, v = scratch(lines, 16 * g.channels * LINE), blank(16, -(-g.channels // LINE) * SUMS)
    m, y = scratch(16, SUMS), scratch(at_once * lines * (g.pool != 2), 4 * tiles * LINE)
    _transform_weights(u, matrix_of(call, 2), g)
    first, last = my_share(call, part, len(x))
    for start in range(first, last, at_once):
        samples = min(at_once, last - start)
        fill(frame, x, start, start + samples, g)
        for done in range(0, samples * tiles, ROWS):
            count = min(ROWS, samples * tiles - done)
            for n in range(count):
                _transform_inputs(v, n, pointer_to(frame, 0, corners[0, done + n]), g)
            for line in range(lines):
                _multiply(m, v, pointer_to(u, line, 0), g.channels)
                bias = lanes_at(biases, line * LINE, LINE)
                sample, tile = done // tiles, done % tiles
                for n in range(count):
                    square = _transform_outputs(pointer_to(m, 0, n * LINE), m.shape[1], bias)
                    if g.pool == 2:  # a tile is then one square
                        best, winner = largest_of(square, g)
                        at, real = tile * g.filters + line * LINE, g.filters - line * LINE
                        keep(out, winners, start + sample, at, best, winner, real)
                    else:
                        pixel = 2 * tile + tile // across * 2 * across
                        to = pointer_to(y, sample * lines + line, pixel * LINE)
                        _put_square(to, 2 * across * LINE, square)
                    sample, tile = (sample + 1, 0) if tile == tiles - 1 else (sample, tile + 1)
        for n in range(samples * lines * (g.pool != 2)):
            sample, column = start + n // lines, n % lines * LINE
            pool(out, winners, sample, column, pointer_to(y, n, 0), 2 * across, g)


@leaf
def _multiply(m: Floats, v: Floats, u: Any, channels: int) -> None:
    """Multiply `v`, which is (16, lines of channels, ROWS, LINE), by `u`: (16, channels, LINE).

    `m` takes the sums over the channels: (16, ROWS, LINE).
    """
    for k in range(16):
        totals = zeros(SUMS)
        for channel in range(channels):
            inputs = pointer_to(v, k, (channel >> 4) * SUMS + (channel & LINE - 1))
            totals = add_multiples(
                totals, inputs, LINE, lanes_at(u, (k * channels + channel) * LINE, LINE)
            )
        put(pointer_to(m, k, 0), 0, totals)


@leaf
def _transform_weights(u: Floats, weights: Floats, g: Geometry) -> None:
    down, step = g.channels * (weights.strides[0] >> 2), g.channels * LINE
    for line in range(len(u)):
        for channel in range(g.channels):
            source = pointer_to(weights, channel, line * LINE)
            to = pointer_to(u, line, channel * LINE)
            a, b, c = _thirds(source, 0, down), _thirds(source, 3, down), _thirds(source, 6, down)
            for j in range(4):
                _store_four(to, j * step, 4 * step, _with_halves(a[j], b[j], c[j]))


@leaf
def _thirds(source: Any, first: int, step: int) -> Any:
    a, b = lanes_at(source, first * step, LINE), lanes_at(source, (first + 1) * step, LINE)
    return _with_halves(a, b, lanes_at(source, (first + 2) * step, LINE))


@leaf
def _with_halves(a: Any, b: Any, c: Any) -> Any:
    half, none = np.float32(0.5), zeros(LINE)
    return a, fma(half, a + c + b, none), fma(half, a + c - b, none), c


@leaf
def _transform_inputs(v: Floats, tile: int, corner: Any, g: Geometry) -> None:
    step, down = v.shape[1], g.across * g.step
    for n in range(0, g.channels, LINE):
        a, b = _row(corner, n, g.step), _row(corner, n + down, g.step)
        c, d = _row(corner, n + 2 * down, g.step), _row(corner, n + 3 * down, g.step)
        to = pointer_to(v, 0, n * ROWS + tile * LINE)
        _store_four(to, 0, 4 * step, _differences(a[0], b[0], c[0], d[0]))
        _store_four(to, step, 4 * step, _differences(a[1], b[1], c[1], d[1]))
        _store_four(to, 2 * step, 4 * step, _differences(a[2], b[2], c[2], d[2]))
        _store_four(to, 3 * step, 4 * step, _differences(a[3], b[3], c[3], d[3]))


@leaf
def _row(source: Any, at: int, step: int) -> Any:
    a, b, c, d = _load_four(source, at, step)
    return _differences(a, b, c, d)


@leaf
def _differences(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a - c, b + c, c - b, b - d


@leaf
def _transform_outputs(m: Any, step: int, bias: Any) -> Any:
    """Return a tile's outputs, along its rows."""
    a, b = _pair(_load_four(m, 0, step)), _pair(_load_four(m, 4 * step, step))
    c, d = _pair(_load_four(m, 8 * step, step)), _pair(_load_four(m, 12 * step, step))
    left, right = _pair((a[0], b[0], c[0], d[0])), _pair((a[1], b[1], c[1], d[1]))
    return left[0] + bias, right[0] + bias, left[1] + bias, right[1] + bias


@leaf
def _put_square(to: Any, down: int, square: Any) -> None:
    put(to, 0, square[0])
    put(to, LINE, square[1])
    put(to, down, square[2])
    put(to, down + LINE, square[3])


@leaf
def _pair(four: Any) -> Any:
    a, b, c, d = four
    return a + b + c, b - c - d


@leaf
def _load_four(source: Any, at: int, step: int) -> Any:
    a, b = lanes_at(source, at, LINE), lanes_at(source, at + step, LINE)
    return a, b, lanes_at(source, at + 2 * step, LINE), lanes_at(source, at + 3 * step, LINE)


@leaf
def _store_four(to: Any, at: int, step: int, four: Any) -> None:
    put(to, at, four[0])
    put(to, at + step, four[1])
    put(to, at + 2 * step, four[2])
    put(to, at + 3 * step, four[3])
