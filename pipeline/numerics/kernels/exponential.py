"""exp from plain arithmetic. See ../elementary.py for why."""

import math

import numpy as np

from pipeline.numerics import elementary
from pipeline.numerics.elementary import LN2
from pipeline.numerics.kernels.compiler import inner, leaf
from pipeline.numerics.kernels.lanes import fma

_LN2_HIGH = np.float32(LN2)
_LN2_LOW = np.float32(LN2 - float(_LN2_HIGH))
_ROUNDER = np.float32(1.5 * 2**23)  # a float32 this large has no bits left for a fraction
_EXP_LIMIT = np.float32(40)  # beyond it, squares of saturated outputs would be slow denormals
_EXP_SERIES = tuple(np.float32(1 / math.factorial(n)) for n in range(7, -1, -1))

log = inner(elementary.log)


@leaf
def exp(x: np.float32) -> np.float32:
    """e**x to float32 precision, with x held to ±40."""
    x = -_EXP_LIMIT if x < -_EXP_LIMIT else x
    x = _EXP_LIMIT if x > _EXP_LIMIT else x
    # e**x = 2**n * e**rest, where n is whole and rest is small.
    shifted = fma(x, np.float32(1 / LN2), _ROUNDER)
    n = shifted - _ROUNDER
    rest = fma(-n, _LN2_LOW, fma(-n, _LN2_HIGH, x))
    series = np.float32(0)
    for coefficient in _EXP_SERIES:
        series = fma(rest, series, coefficient)
    two_to_the_n = np.int32((np.float32(shifted).view(np.int32) + 127) << 23).view(np.float32)
    return series * two_to_the_n
