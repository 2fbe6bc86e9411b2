"""log, sine and cosine from plain arithmetic.

The versions in NumPy and the C library differ in the last bit from one CPU to the next, and
training magnifies that bit until the two networks disagree about real digits.
"""

import math
from typing import Any

import numpy as np

from pipeline.base.arrays import Doubles

LN2 = 0.6931471805599453
_LOG_SERIES = tuple(2 / n for n in range(19, 0, -2))
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


def log(x: Any) -> Any:
    """Return the natural logarithm of a positive number, or of an array of them, in float64."""
    # x = 2**n * rest, with rest near 1, and log(rest) = 2 * artanh(s).
    bits = np.float64(x).view(np.int64)
    n = (bits - _BITS_OF_ROOT_HALF) >> 52
    rest = np.int64(bits - (n << 52)).view(np.float64)
    s = (rest - 1) / (rest + 1)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (s * s) + coefficient
    return n * LN2 + s * series


def sine_and_cosine(degrees: Doubles) -> tuple[Doubles, Doubles]:
    """Return both, exactly at multiples of 90 degrees."""
    quarter_turns = np.rint(degrees / 90)
    x = (degrees - 90 * quarter_turns) * (math.pi / 180)
    square = x * x
    sine = cosine = np.ones_like(x)
    for n in range(16, 0, -2):
        sine = 1 - sine * square / (n * (n + 1))
        cosine = 1 - cosine * square / (n * (n - 1))
    sine = sine * x
    turns = quarter_turns.astype(np.int64) % 4
    return np.choose(turns, [sine, cosine, -sine, -cosine]), np.choose(
        turns, [cosine, -sine, -cosine, sine]
    )
