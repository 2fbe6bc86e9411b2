"""Large jobs on several threads. No choice made here changes a result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_MOST_ITEMS_PER_PART = 1024
_FEWEST_ITEMS_PER_PART = 128


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`."""
    from numba import config

    return config.NUMBA_NUM_THREADS


def share_out(work: Callable[[slice], None], count: int) -> None:
    """Call `work` on slices that cover `range(count)`, each on whichever thread is free."""
    threads = thread_count()
    size = max(_FEWEST_ITEMS_PER_PART, min(_MOST_ITEMS_PER_PART, -(-count // (4 * threads))))
    parts = [slice(start, start + size) for start in range(0, count, size)]
    if threads == 1 or len(parts) <= 1:
        for part in parts:
            work(part)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, parts))
