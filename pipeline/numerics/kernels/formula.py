"""Compiles a formula from ../symbols.py into one loop over its matrices."""

import hashlib
from functools import cache
from typing import Any

import numpy as np

from pipeline.numerics.kernels.calls import PARTS, matrix_of
from pipeline.numerics.kernels.compiler import as_c_function
from pipeline.numerics.kernels.exponential import exp, log
from pipeline.numerics.kernels.lanes import fma, pointer_to
from pipeline.numerics.kernels.sharing import share_of

_NAMES = {"np": np, "inf": np.inf, "nan": np.nan, "PARTS": PARTS, "__name__": __name__}
_NAMES |= {function.__name__: function for function in (exp, log, share_of)}
_NAMES |= {"fma": fma, "matrix_of": matrix_of, "pointer_to": pointer_to}


@cache
def formula_kernel(lines: tuple[str, ...], numbers: int, matrices: int) -> Any:
    """Return a kernel whose first matrix is a row of numbers.

    `lines` compute one place `n`, from the numbers `k0`, `k1`... and the rows `m1`, `m2`...
    A matrix with a single row gives that for every row of the first.
    """
    name = f"formula_{hashlib.sha256(repr((lines, numbers, matrices)).encode()).hexdigest()[:16]}"
    each = range(1, matrices + 1)
    source = [
        f"def {name}(call, part):",
        *(f"    k{k} = matrix_of(call, 0)[0, {k}]" for k in range(numbers)),
        *(f"    matrix{m} = matrix_of(call, {m})" for m in each),
        "    top, bottom, left, right = share_of(*matrix1.shape, part, call[PARTS])",
        "    for row in range(top, bottom):",
        *(f"        m{m} = pointer_to(matrix{m}, row * (len(matrix{m}) > 1), left)" for m in each),
        "        for n in range(right - left):",
        *(f"            {line}" for line in lines),
    ]
    names: dict[str, Any] = dict(_NAMES)
    exec(compile("\n".join(source), __file__, "exec"), names)
    return as_c_function(names[name])
