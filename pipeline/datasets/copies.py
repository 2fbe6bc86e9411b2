"""Finds pictures that are the same, pixel for pixel."""

import numpy as np

from pipeline.base.arrays import Integers, Pixels
from pipeline.photos.measures import Flags

_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, whose powers have well-mixed bits


def first_copies(*sets: Pixels) -> Integers:
    """For each picture of the sets in turn, the place of the first that equals it."""
    prints = np.concatenate([_fingerprints(images) for images in sets])
    _, which, counts = np.unique(prints, return_inverse=True, return_counts=True)
    first, seen, start = np.arange(len(prints)), dict[bytes, int](), 0
    for images in sets:  # only pictures that share a fingerprint need comparing
        for n in np.flatnonzero(counts[which[start : start + len(images)]] > 1).tolist():
            first[start + n] = seen.setdefault(images[n].tobytes(), start + n)
        start += len(images)
    return first


def occur_in(images: Pixels, *others: Pixels) -> Flags:
    count = sum(map(len, others))
    return first_copies(*others, images)[count:] < count


def _fingerprints(images: Pixels) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
    pixels = images.shape[1] * images.shape[2]
    rows = images.reshape(len(images), pixels)
    rows = rows if rows.strides[1] == 1 else np.ascontiguousarray(rows)
    words = rows[:, : pixels // 8 * 8].view(np.uint64)
    return np.einsum("ij,j->i", words, np.cumprod(np.full(pixels // 8, _GOLDEN, np.uint64)))
