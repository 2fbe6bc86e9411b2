"""Random numbers that are the same in every NumPy version.

NumPy promises that for PCG64's raw bits, but not for `Generator.uniform` or `permutation`.
"""

import zlib

import numpy as np

from pipeline.base.arrays import Doubles, Integers


class Stream:
    """One stream for each purpose, so that changing one setting does not reshuffle the rest."""

    def __init__(self, seed: int, purpose: str, index: int = 0) -> None:
        key = zlib.crc32(purpose.encode()), index
        self._bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key))

    def uniform(self, *shape: int) -> Doubles:
        """Uniform between -1 and 1."""
        return (self._bits.random_raw(shape) >> np.uint64(11)) / 2**52 - 1

    def permutation(self, count: int) -> Integers:
        # The low bits of each key are its place, so no two are equal and any sort will do.
        place_bits = np.uint64((1 << count.bit_length()) - 1)
        keys = self._bits.random_raw(count) & ~place_bits | np.arange(count, dtype=np.uint64)
        return (np.sort(keys) & place_bits).astype(np.int64)
