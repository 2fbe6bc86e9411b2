"""Random masks. Each number is a hash of its place, so threads can make them in any order."""

from pipeline.base.arrays import Floats
from pipeline.numerics.running import Kernel, this_thread

_MASK = Kernel("masks.mask")


def random_mask(rows: int, columns: int, chance: float, seed: int, step: int, index: int) -> Floats:
    """Each number is `1 / chance` with that chance, and otherwise zero."""
    runner = this_thread.runner
    out = runner.new_matrix(rows, columns)
    key = [*divmod(seed, 2**20), step, index]  # in parts that fit a float32
    runner.run(_MASK, (runner.row_of([chance, 1 / chance, *key]), out), out.size)
    return out
