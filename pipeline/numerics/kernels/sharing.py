"""How a matrix is divided among threads, and into blocks."""

from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import LINE

_NARROWEST_STRIP = 5 * LINE


@leaf
def share_of(rows: int, columns: int, part: int, parts: int) -> tuple[int, int, int, int]:
    """Return the top, bottom, left and right of one thread's share.

    Columns are divided first, so that a unit's weights and signals stay in one core's cache.
    Negative `parts` ask for rows alone to be divided, so that a sample stays in one core's cache.
    """
    if parts == 1:
        return 0, rows, 0, columns
    strips, parts = max(1, min(parts, columns // _NARROWEST_STRIP)), abs(parts)
    while parts % strips:
        strips -= 1
    band, strip = divmod(part, strips)
    top, bottom = piece_of(0, rows, band, parts // strips, 8)
    left, right = piece_of(0, columns, strip, strips, LINE)
    return top, bottom, left, right


@leaf
def piece_of(start: int, stop: int, piece: int, pieces: int, step: int) -> tuple[int, int]:
    """Return the ends of one of nearly equal pieces of `range(start, stop)`, cut at whole steps."""
    if pieces == 1:
        return start, stop
    steps = (stop - start + step - 1) // step
    low, high = piece * steps // pieces * step, (piece + 1) * steps // pieces * step
    return min(stop, start + low), min(stop, start + high)
