"""What the reader's network learns from: digits, and all else that segmentation will show it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipeline.numerics.random import Stream
from pipeline.photos.cutting import slices
from pipeline.photos.framing import in_pen
from pipeline.photos.marks import Mark, joined
from pipeline.photos.masks import fitted, resized
from pipeline.photos.paper import smoothed
from pipeline.reader.judging import NOT_ONE
from pipeline.reader.training.writers import Written

_HEIGHT = 40  # of a composed digit


class Composer:
    """Makes examples from random ones of `digits`."""

    def __init__(self, digits: list[Written], stream: Stream) -> None:
        self._digits, self._stream = digits, stream
        self._zeros = [written for written in digits if written[1] == 0]

    def touching(self) -> Iterator[Written]:
        """Digits that run together, cut as a page's would be. Some runs of slices are a digit."""
        pen, lean = self._between(0.06, 0.12), self._between(-0.1, 0.3)
        among = self._zeros if self._between(0, 1) < 0.1 else None  # round amounts run together
        written = [self._any(pen, lean, among) for _ in range(2 + (self._between(0, 1) < 0.3))]
        marks = [written[0][0]]
        for mark, _ in written[1:]:
            marks.append(self._against(marks[-1], mark, 7 if among else 3))
        links = [self._link(marks[0], marks[1], pen)] if self._between(0, 1) < 0.15 else []
        whole = joined(marks + links)
        yield whole, NOT_ONE
        parts = slices(whole, _HEIGHT)
        # For each run of slices, how much of each digit it holds, and how much other ink.
        starts, stops = np.triu_indices(len(parts) + 1, 1)
        sliced, owned = _coverage(parts, whole), _coverage(marks, whole)
        totals = np.vstack([0 * sliced[0], sliced.cumsum(axis=0, dtype=np.int8)])
        held = (totals[stops] > totals[starts])[:, np.newaxis]
        fits = (held & (owned > 0)).sum(axis=2) / (held | (owned > 0)).sum(axis=2)
        for n, (_, digit) in enumerate(written):
            if fits[best := fits[:, n].argmax(), n] > 0.76:
                yield joined(parts[starts[best] : stops[best]]), digit
        wrong = np.flatnonzero((fits.max(axis=1) < 0.68) & (stops - starts < 13))
        for run in wrong[self._stream.permutation(len(wrong))[:3]]:
            mark = joined(parts[starts[run] : stops[run]])
            if 2 * mark.height > _HEIGHT and not _is_a_bar(mark):  # the rest go by their size
                yield mark, NOT_ONE

    def apart(self) -> Iterator[Written]:
        """Two digits side by side, one above the other, or several in a block."""
        pen, lean = self._between(0.05, 0.12), self._between(-0.1, 0.3)
        (a, first), (b, second) = self._any(pen, lean), self._any(pen, lean)
        gap, shift = (round(_HEIGHT * self._between(*ends)) for ends in [(0, 0.4), (-0.3, 0.3)])
        if self._between(0, 1) < 0.15:
            block = np.ndindex(2 + (shift > 0), 2 + gap % 3)
            marks = (replace(self._any(pen, lean)[0], top=56 * y, left=38 * x) for y, x in block)
            yield joined(list(marks)), NOT_ONE
        elif self._between(0, 1) < 0.7:
            yield joined([a, replace(b, top=self._top_of(b), left=a.right + gap)]), NOT_ONE
        elif (first, second) not in [(0, 0), (1, 1), (0, 1), (1, 0), (7, 1), (9, 1)]:
            yield joined([a, replace(b, top=a.bottom + gap + _HEIGHT // 8, left=shift)]), NOT_ONE

    def damaged(self) -> Iterator[Written]:
        """A digit with a gap where the pen skipped or a line was erased, or with some line left."""
        mark, digit = self._any(self._between(0.05, 0.13), self._between(-0.1, 0.3))
        ink = np.pad(mark.ink, 4)
        for _ in range(max(1, round(self._between(-1, 5)))):
            view = ink if self._between(0, 1) < 0.6 else ink.T
            start, at = (int(self._between(0, size)) for size in view.shape)
            if self._between(0, 1) < 0.7:
                view[start : start + int(self._between(2, 5))] = 0
            else:
                view[start : start + 2, max(0, at - 5) : at + 5] = 255
        if self._between(0, 1) < 0.1:  # dashed
            y, x = np.indices(ink.shape)
            ink[(y + round(self._between(-1, 1)) * x) % round(self._between(9, 14)) < 3] = 0
        if 5 * np.count_nonzero(ink) > 3 * mark.area:
            yield Mark(0, 0, ink).part(ink > 0), digit

    def blurred(self) -> Iterator[Written]:
        """A digit that is only a few pixels high."""
        mark, digit = self._any(self._between(0.06, 0.14), self._between(-0.1, 0.3))
        ink = smoothed(np.pad(fitted(mark.ink, round(self._between(10, 22))), 1))
        yield Mark(0, 0, ink).part(ink > int(ink.max()) * 2 // 5), digit

    def _any(self, pen: float, lean: float, among: list[Written] | None = None) -> Written:
        among = among or self._digits
        mark, digit = among[int(self._between(0, len(among)))]
        strokes = in_pen(mark.ink, pen) * np.uint8(255)
        height = round(_HEIGHT * self._between(0.55 if digit == 0 else 0.85, 1.15))
        width = height * self._between(0.8, 1.15) * min(strokes.shape[1] / len(strokes), 1.2)
        upright = resized(strokes, height, max(2, round(width)), Image.Resampling.BILINEAR)
        y, x = np.indices(upright.shape)
        ink = np.zeros((height, upright.shape[1] + height), np.uint8)
        ink[y, x + (height / 2 - lean * y).astype(int)] = upright
        return Mark(0, 0, Mark(0, 0, ink).part(ink > ink.max() // 3).ink), digit

    def _against(self, before: Mark, mark: Mark, overlap: int) -> Mark:
        """`mark`, slid in from the right until it meets `before`, and up to `overlap` further."""
        top = self._top_of(mark)
        rows = np.arange(max(top, before.top), min(top + mark.height, before.bottom))
        ends = before.width - (before.ink[rows - before.top, ::-1] > 0).argmax(axis=1)
        starts = (mark.ink[rows - top] > 0).argmax(axis=1)
        contact = before.left + int((ends - starts).max(initial=0))
        return replace(mark, top=top, left=contact - round(self._between(0, overlap)))

    def _top_of(self, mark: Mark) -> int:
        """In a row. A small digit may stand on the line, or hang from the top."""
        spare = _HEIGHT - mark.height
        return round(spare * self._between(0, 1) + _HEIGHT * self._between(-0.12, 0.12))

    def _link(self, a: Mark, b: Mark, pen: float) -> Mark:
        """The stroke of a pen that was not lifted."""
        top = round(max(a.top, b.top) + _HEIGHT * self._between(0, 0.2))
        shape = max(2, round(pen * _HEIGHT)), max(2, (a.width + b.width) // 3)
        return Mark(top, a.right - a.width // 3, np.full(shape, 255, np.uint8))

    def _between(self, low: float, high: float) -> float:
        return low + (high - low) * (float(self._stream.uniform(1)[0]) + 1) / 2


def _coverage(marks: list[Mark], whole: Mark) -> NDArray[np.int8]:
    """1 where each mark has a pixel of the whole's ink, of which every third is looked at."""
    covered = np.zeros((len(marks), *whole.ink.shape), np.int8)
    for layer, mark in zip(covered, marks, strict=True):
        top, left = mark.top - whole.top, mark.left - whole.left
        layer[top : top + mark.height, left : left + mark.width] = mark.ink > 0
    return covered.reshape(len(marks), -1)[:, np.flatnonzero(whole.ink)[::3]]


def _is_a_bar(mark: Mark) -> bool:
    """Which is a 1 to look at, whatever it was cut from."""
    return mark.length < 1.15 * math.sqrt(mark.height**2 + mark.width**2)
