"""Ways to see a picture's ink. No rule says which is right, so the reader tries them in turn."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from pipeline.base.arrays import Pixels
from pipeline.photos.marks import Mark, inked, marks_in
from pipeline.photos.masks import fitted, level, working_reduction
from pipeline.photos.paper import (
    dark_on_light,
    ink_in_drawing,
    ink_in_photo,
    is_only_noise,
    is_two_tone,
    lies_on_paper,
)
from pipeline.photos.ruling import lines_in, without_lines

_FEWEST_PIXELS = 6  # in height, for a digit to have a shape
_SMALL = 80
_FAINT, _PATTERN = 0.2, 0.5  # shares of the pen's darkness, under which ink is left out


def at_working_size(grey: Pixels) -> Pixels:
    """Enlarged if a stroke may be under a pixel wide, and empty if it can hold no digit."""
    if grey.size:
        grey = np.asarray(Image.fromarray(grey).reduce(working_reduction(grey.shape)))
    if len(grey) < _FEWEST_PIXELS or not grey.size or is_only_noise(grey):
        return grey[:0]
    factor = min(4, -(-_SMALL // len(grey)), max(1, 2000 // max(grey.shape)))
    return fitted(grey, factor * max(grey.shape)) if factor > 1 else grey


def views_of(grey: Pixels) -> Iterator[list[Mark]]:
    """The likeliest first."""
    if not grey.size:
        return
    grey = dark_on_light(grey)
    is_a_thumbnail = max(grey.shape) < _SMALL and np.ptp(grey) > 127  # blur hides its two tones
    if is_two_tone(grey) or is_a_thumbnail:
        ink = ink_in_drawing(grey)
        corners = ink[[0, 0, -1, -1], [0, -1, 0, -1]]
        if corners.min() < ink.max() // 2:  # or it is a sheet on a dark table
            yield from _with_and_without_lines(ink, 0, _FAINT)
        if level(ink, 60) > ink.max() // 2:  # bold strokes leave thin gaps, which pass for the ink
            yield marks_in(ink_in_drawing(~grey), 0, _FAINT)
    ink, grain = ink_in_photo(grey)
    for faintest in _FAINT, _PATTERN:
        for marks in _with_and_without_lines(ink, grain, faintest):
            yield [mark for mark in marks if lies_on_paper(mark, grey, ink)]


def _with_and_without_lines(ink: Pixels, grain: int, faintest: float) -> Iterator[list[Mark]]:
    # Lines are traced at a lower level, or the darker bits of a faint one would stay.
    lines, are_certain = lines_in(ink, inked(ink, grain, 0.7 * faintest)[0])
    if not are_certain:
        yield marks_in(ink, grain, faintest)
    if lines:
        yield marks_in(without_lines(ink, lines), grain, faintest)
