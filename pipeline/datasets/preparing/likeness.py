"""Digits show which way up they are and what their labels mean, by their likeness to MNIST's.

mnist_means.txt has the `class_means` of MNIST's training digits. The sums here are of whole
numbers, so every CPU comes to the same verdict.
"""

import math
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pipeline.base.arrays import Doubles, Integers, Pixels
from pipeline.base.digits import Digits
from pipeline.photos.measures import tallness

Meaning = Literal["as_is", "ten_is_zero", "minus_one"]

_SIDE, _PER_CLASS, _SAMPLE = 12, 60, 600
_FEWEST_IN_A_CLASS, _FEWEST_TO_JUDGE = 3, 20
# The class means of real digits correlate with MNIST's by 0.7 to 0.95 on average, and those of
# clothes and objects by about 0.6 with the nearest. One hand's 1s or 9s may match no digit.
_ALIKE, _MOST = 0.68, 0.7
_NO_CHANCE = 7  # so many classes that are nearest to the digits in order need no close likeness
# A digit correlates about 0.22 better upright than transposed, and no class 0.15 worse.
_SIDEWAYS, _SPREAD, _TALLNESS_SPREAD = -0.15, 0.2, 0.28


class Verdict(NamedTuple):
    """Each is None where the pictures do not show it clearly."""

    are_digits: bool | None = None
    is_transposed: bool | None = None
    meaning: Meaning | None = None  # the value of data.labels under which the labels name them


def verdict(digits: Digits, is_one_hot: bool) -> Verdict:
    """Judge the first ten classes, which are the digits in a set that has letters too."""
    present, counts = np.unique(digits.labels, return_counts=True)
    labels = present[counts >= _FEWEST_IN_A_CLASS][:10]
    if len(labels) < 2 or len(digits.labels) < _FEWEST_TO_JUDGE:
        return Verdict()
    likeness = _likeness(class_means(digits, labels))
    nearest, best = likeness.argmax(axis=1), likeness.max(axis=1)
    is_transposed = 2 * np.count_nonzero(nearest >= 10) > len(labels)
    found = nearest - 10 * is_transposed
    different = len({digit for digit in found.tolist() if 0 <= digit < 10})
    are_alike = different >= _MOST * len(labels) and math.fsum(best) >= _ALIKE * len(labels)
    in_order = max(np.sum(found == (np.arange(len(labels)) + shift) % 10) for shift in (0, 1))
    if not (are_alike or in_order >= _NO_CHANCE):
        return Verdict(False)

    # Only the usual meanings are tried, since any other order may be an experiment.
    meanings: dict[Meaning, Integers] = {"as_is": labels} if present[-1] <= 9 else {}
    if is_one_hot and present[-1] <= 9:
        meanings["ten_is_zero"] = (labels + 1) % 10
    elif present[0] >= 1 and present[-1] <= 10:
        meanings |= {"minus_one": labels - 1, "ten_is_zero": labels % 10}
    fitting = (name for name, meant in meanings.items() if np.mean(meant == found) >= _MOST)
    return Verdict(True, bool(is_transposed), next(fitting, None))


def are_sideways_digits(images: Pixels) -> bool:
    """Judge pictures without their labels, each by the digit that it is most like."""
    likeness = _likeness(_thumbnails(images[:: 1 + len(images) // _SAMPLE]))
    gains = likeness[:, :10].max(axis=1) - likeness[:, 10:].max(axis=1)
    return math.fsum(gains) / len(gains) + 2 * _SPREAD / math.sqrt(len(gains)) < _SIDEWAYS


def are_wide(images: Pixels) -> bool:
    """Handwriting is clearly wider than tall only when it is transposed."""
    values = tallness(images[:: 1 + len(images) // _SAMPLE])
    doubt = 2 * max(values.std(), _TALLNESS_SPREAD) / math.sqrt(len(values))
    return len(values) >= 5 and bool(values.mean() + doubt < -0.05)


def class_means(digits: Digits, labels: Integers, count: int = _PER_CLASS) -> Integers:
    """Return the mean thumbnail of the first `count` pictures with each label."""
    chosen = (np.flatnonzero(digits.labels == label)[:count] for label in labels)
    return np.array([_thumbnails(digits.images[some]).sum(axis=0) // len(some) for some in chosen])


def _thumbnails(images: Pixels) -> Integers:
    """Crop each picture to its ink, at most twice as long as wide, and shrink it: (n, 12, 12)."""
    inked, side = images > images.max(axis=(1, 2), keepdims=True) // 4, images.shape[1]
    lines = np.stack([inked.any(axis=2), inked.any(axis=1)])
    starts = lines.argmax(axis=2)[..., np.newaxis]
    lengths = side - lines[..., ::-1].argmax(axis=2)[..., np.newaxis] - starts
    spans = np.maximum(lengths, lengths[::-1] // 2)
    # Four points are sampled for each pixel of the thumbnail.
    points = starts - (spans - lengths) // 2 + (2 * np.arange(2 * _SIDE) + 1) * spans // (4 * _SIDE)
    rows, columns = points.clip(0, side - 1)
    samples = images[np.arange(len(images))[:, None, None], rows[:, :, None], columns[:, None]]
    return samples.reshape(-1, _SIDE, 2, _SIDE, 2).sum(axis=(2, 4), dtype=np.int64)


def _likeness(thumbnails: Integers) -> Doubles:
    """Return each one's correlation with the ten digits, and then with the ten transposed."""
    a, b = (
        _SIDE**2 * x - x.sum(axis=1, keepdims=True)
        for x in (thumbnails.reshape(-1, _SIDE**2), _mnist())
    )
    lengths = (np.sqrt((x * x).sum(axis=1)).clip(1) for x in (a, b))
    return a @ b.T / np.outer(*lengths)


@cache
def _mnist() -> Integers:
    means = np.loadtxt(Path(__file__).with_name("mnist_means.txt"), np.int64).reshape(10, _SIDE, -1)
    return np.concatenate([means, means.swapaxes(1, 2)]).reshape(20, -1)
