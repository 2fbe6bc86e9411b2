"""Random numbers and masks that are the same in every NumPy version, on any number of threads."""

import zlib

import numpy as np

from pipeline.base.arrays import Doubles, Floats, Integers
from pipeline.numerics.running import Kernel, this_thread

_MASK = Kernel("hashing.mask")


class Stream:
    """One stream for each purpose, so that changing one setting does not reshuffle the rest."""

    def __init__(self, seed: int, purpose: str, index: int = 0) -> None:
        key = zlib.crc32(purpose.encode()), index
        self._bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key))

    def uniform(self, *shape: int) -> Doubles:
        """Return numbers that are uniform between -1 and 1."""
        return (self._bits.random_raw(shape) >> np.uint64(11)) / 2**52 - 1

    def permutation(self, count: int) -> Integers:
        # The low bits of each key are its place, so no two are equal and any sort will do.
        place_bits = np.uint64((1 << count.bit_length()) - 1)
        keys = self._bits.random_raw(count) & ~place_bits | np.arange(count, dtype=np.uint64)
        return (np.sort(keys) & place_bits).astype(np.int64)


def random_mask(rows: int, columns: int, chance: float, seed: int, step: int, index: int) -> Floats:
    """Each number is `1 / chance` with that chance, and otherwise zero."""
    runner = this_thread.runner
    out = runner.new_matrix(rows, columns)
    key = [*divmod(seed, 2**20), step, index]  # in parts that fit a float32
    runner.run(_MASK, (runner.row_of([chance, 1 / chance, *key]), out), out.size)
    return out
