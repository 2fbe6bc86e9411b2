"""Threads that take parts of a kernel's work, a fraction of a microsecond after it is offered.

A training step has a dozen kernels of some microseconds each, too short for Python's own pools.
Of Numba's, one aborts after a fork and the other when two threads call it. These helpers are plain
Python threads that belong to one caller, and wait in compiled code. The caller takes back any part
that has not been started, so a helper that has lost its core to another program holds up nothing.
"""

import ctypes
import sys
from threading import Thread
from typing import Any

import numpy as np
from numba import float32, int64, intp, types
from numba.extending import intrinsic

from pipeline.base.arrays import Floats, Integers
from pipeline.numerics.kernels.calls import (
    CALL_SIZE,
    COUNT,
    FORMULA,
    KERNEL,
    PARTS,
    invoke,
    write_matrix,
)
from pipeline.numerics.kernels.compiler import compiled, leaf, read_only
from pipeline.numerics.threads import thread_count

_IDLE, _OFFERED, _TAKEN, _DISMISSED = range(4)
_STATE, _KERNEL, _CALL, _YIELD = range(4)  # what a helper's row of the board holds
_SPACING = CALL_SIZE + 16  # so that two rows do not share a cache line
_LOOKS_PER_YIELD = 4096

if sys.platform == "win32":
    _YIELD_CORE = ctypes.windll.kernel32.SwitchToThread
else:
    _YIELD_CORE = ctypes.CDLL(None).sched_yield


class Team:
    def __init__(self) -> None:
        self.board = np.zeros((thread_count(), _SPACING), np.int64)
        self.board[1:, _YIELD] = ctypes.cast(_YIELD_CORE, ctypes.c_void_p).value or 0
        self.call = self.board[0, :CALL_SIZE]  # the leader's own row
        self._helpers: list[Thread] = []

    def recruit(self, size: int) -> None:
        while len(self._helpers) < size - 1:
            place = self.board[len(self._helpers) + 1]
            self._helpers.append(
                Thread(target=_help, args=(place, len(self._helpers) + 1), daemon=True)
            )
            self._helpers[-1].start()

    def dismiss(self) -> None:
        self.board[1:, _STATE] = _DISMISSED
        for helper in self._helpers:
            helper.join()


@leaf
def lead(calls: Integers, board: Integers) -> None:
    """`calls` has a row for each part, or one for all."""
    kernel, parts = calls[0, KERNEL], abs(calls[0, PARTS])
    first, step = np.intp(calls.ctypes.data), calls.strides[0] * (len(calls) > 1)
    for part in range(1, parts):
        board[part, _KERNEL], board[part, _CALL] = kernel, first + part * step
        _change(board[part], _IDLE, _OFFERED)
    invoke(kernel, first, 0)
    for part in range(1, parts):
        if _change(board[part], _OFFERED, _IDLE):
            invoke(kernel, first + part * step, part)
    for part in range(1, parts):
        _wait_while(board[part], _TAKEN)


@compiled(int64[:, ::1], intp, intp, intp, intp, *[read_only(float32, 2, "A")] * 4)
def make(
    board: Integers, kernel: int, formula: int, parts: int, count: int,
    a: Floats, b: Floats, c: Floats, d: Floats,
) -> None:  # fmt: skip
    """Make a call. Any matrices after these four must be written in `Team.call` already."""
    call = board[0]
    call[KERNEL], call[FORMULA], call[PARTS], call[COUNT] = kernel, formula, parts, count
    write_matrix(call, 0, a)
    write_matrix(call, 1, b)
    write_matrix(call, 2, c)
    write_matrix(call, 3, d)
    lead(board[:1], board)


@compiled(int64[::1], intp)
def _help(place: Integers, part: int) -> None:
    while _wait_while(place, _IDLE) != _DISMISSED:
        if _change(place, _OFFERED, _TAKEN):
            invoke(place[_KERNEL], place[_CALL], part)
            _change(place, _TAKEN, _IDLE)


@leaf
def _wait_while(place: Integers, state: int) -> int:
    """Return the state that follows."""
    now, looks = _look(place), 0
    while now == state:
        looks += 1
        if looks % _LOOKS_PER_YIELD == 0:
            invoke(place[_YIELD], 0, 0)
        now = _look(place)
    return now


def _state_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@intrinsic
def _look(_: Any, place: Any) -> Any:
    """Return the state, with all that was written before it was set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_state_pointer(context, builder, signature, args), "acquire", 8)

    return int64(place), generate


@intrinsic
def _change(_: Any, place: Any, old: Any, new: Any) -> Any:
    """Set the state to `new` if it is `old`, as one step, and say whether it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _state_pointer(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(pointer, *args[1:], "seq_cst"), 1)

    return types.boolean(place, int64, int64), generate
