"""exp and log from plain arithmetic. See ../elementary.py for why."""

import math

import numpy as np

from pipeline.numerics import elementary
from pipeline.numerics.elementary import LN2
from pipeline.numerics.kernels.compiler import inner, leaf
from pipeline.numerics.kernels.lanes import fma

_LN2_HIGH = np.float32(LN2)
_LN2_LOW = np.float32(LN2 - float(_LN2_HIGH))
_ROUNDER = np.float32(1.5 * 2**23)  # a float32 this large has no bits left for a fraction
_ROUNDER_BITS = _ROUNDER.view(np.int32)
_LEAST, _MOST = np.float32(-105), np.float32(89)  # their powers round to zero and to infinity
_EXP_SERIES = tuple(np.float32(1 / math.factorial(n)) for n in range(7, -1, -1))

_log = inner(elementary.log)


@leaf
def log(x: np.float32) -> np.float32:
    if 0 < x < np.inf:
        return np.float32(_log(x))
    return np.float32(-np.inf if x == 0 else np.inf if x > 0 else np.nan)


@leaf
def exp(x: np.float32) -> np.float32:
    """Return e**x to float32 precision."""
    x = _LEAST if x < _LEAST else x
    x = _MOST if x > _MOST else x
    # e**x = 2**n * e**rest, where n is whole and rest is small.
    shifted = fma(x, np.float32(1 / LN2), _ROUNDER)
    n = shifted - _ROUNDER
    rest = fma(-n, _LN2_LOW, fma(-n, _LN2_HIGH, x))
    series = np.float32(0)
    for coefficient in _EXP_SERIES:
        series = fma(rest, series, coefficient)
    # In two halves, because 2**n alone may not fit a float32.
    whole = np.float32(shifted).view(np.int32) - _ROUNDER_BITS
    return series * _two_to_the(whole >> 1) * _two_to_the(whole - (whole >> 1))


@leaf
def _two_to_the(n: np.int32) -> np.float32:
    return np.int32((n + 127) << 23).view(np.float32)
