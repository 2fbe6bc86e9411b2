"""Large jobs on several threads. No choice made here changes a result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_MOST_ITEMS_PER_PART = 1024
_STEP = 128  # parts start at its multiples, so that none splits a stack of pictures


def thread_count() -> int:
    """Return the cores that this process may use, or `NUMBA_NUM_THREADS`."""
    from numba import config

    return config.NUMBA_NUM_THREADS


def share_out(work: Callable[[slice], None], count: int) -> None:
    """Call `work` on slices that cover `range(count)`, each on whichever thread is free."""
    threads = thread_count()
    size = min(_MOST_ITEMS_PER_PART, (count // (4 * threads * _STEP) or 1) * _STEP)
    parts = [slice(start, start + size) for start in range(0, count, size)]
    if threads == 1 or len(parts) <= 1:
        for part in parts:
            work(part)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, parts))
