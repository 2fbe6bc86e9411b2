"""How work is spread over threads. No choice made here changes a result."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numba

_ITEMS_PER_PART = 1024
_PIECE_SECONDS = 0.01
_LEAST_SECONDS_BETWEEN_TRIALS = 0.1
_PATIENCE = 50  # after losing a second to a bad choice, wait this long before trying it again


def share_out(work: Callable[[slice], None], count: int) -> None:
    """Call `work` on slices that cover `range(count)`, each on whichever thread is free."""
    parts = (slice(start, start + _ITEMS_PER_PART) for start in range(0, count, _ITEMS_PER_PART))
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        list(pool.map(work, parts))


class Pacer:
    """Chooses the number of threads for training, by timing the work.

    Threads wait for one another several times a step. When another program takes a core, each
    wait lasts a whole time slice, and two threads are far slower than one.
    """

    def __init__(self) -> None:
        self._most = numba.get_num_threads()
        self._counts = sorted({1, self._most} | {n for n in (2, 4, 8, 16) if n < self._most})
        self._pace = dict.fromkeys(self._counts, float("inf"))  # seconds per step, as last timed
        self._next_trial = dict.fromkeys(self._counts, 0.0)
        self._warm = False

    def pieces(self, steps: range) -> Iterator[range]:
        """Divide `steps` into short runs, setting the number of threads for each."""
        try:
            while steps:
                best = min(self._counts, key=self._pace.__getitem__)
                due = (n for n in self._counts if self._next_trial[n] <= time.perf_counter())
                threads, best_pace = next(due, best), self._pace[best]
                piece = steps[: max(2, int(_PIECE_SECONDS / best_pace))]
                numba.set_num_threads(threads)
                start = time.perf_counter()
                yield piece
                if self._warm:  # the first piece may have waited for the compiler
                    self._record(threads, len(piece), time.perf_counter() - start)
                self._warm, steps = True, steps[len(piece) :]
        finally:
            numba.set_num_threads(self._most)

    def _record(self, threads: int, steps: int, seconds: float) -> None:
        self._pace[threads] = max(seconds, 1e-6) / steps
        lost = seconds - steps * min(self._pace.values())
        wait = max(_LEAST_SECONDS_BETWEEN_TRIALS, _PATIENCE * lost)
        self._next_trial[threads] = time.perf_counter() + wait
