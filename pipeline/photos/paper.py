"""Telling ink from paper, whatever the lighting."""

import math

import numpy as np
from PIL import Image, ImageFilter

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import level, reduced

_SURVEY_SIDE = 200  # enough to judge a picture as a whole
_COARSEST_SIDE = 12  # at which the boldest strokes are thin, but a sheet on a table is not
_WINDOWS_PER_SIDE = (24, 8, 3)  # for a thin pen, a marker and a close-up
_NOISE_RANGE = 20  # about nine standard deviations, in lower quartiles of the steps between pixels
_CUBES = np.arange(256) ** 3


def is_only_noise(grey: Pixels) -> bool:
    """Whether no pixel stands out further than the differences between neighbours predict."""
    steps = np.maximum(grey[1:], grey[:-1]) - np.minimum(grey[1:], grey[:-1])
    return int(np.ptp(grey)) <= _NOISE_RANGE * level(steps, 25)


def dark_on_light(grey: Pixels) -> Pixels:
    """The picture or its negative: ink is whichever shade forms the stronger thin lines."""
    darkness = 0.0
    scale, view = 1, reduced(grey, 3 * _SURVEY_SIDE)
    while True:  # halving the picture makes ever wider strokes thin
        valleys, ridges = _paper(view, 5) - view, _paper(~view, 5) - ~view
        darkness += math.sqrt(scale) * (_strength(valleys) - _strength(ridges))
        if max(view.shape) < 2 * _COARSEST_SIDE:
            return grey if darkness >= 0 else ~grey
        scale, view = 2 * scale, np.asarray(Image.fromarray(view).reduce(2))


def smoothed(grey: Pixels) -> Pixels:
    """With the grain evened out, if there are pixels to spare."""
    if max(grey.shape) <= _SURVEY_SIDE:
        return grey
    return np.asarray(Image.fromarray(grey).filter(ImageFilter.BoxBlur(1)))


def ink_on(grey: Pixels, window: int) -> Pixels:
    """How much darker than the paper around it each pixel is, from 0 to 255 for black."""
    paper = _paper(grey, window)
    # Dividing undoes a shadow. The floor keeps it from raising the grain of a dark table.
    light = np.maximum(paper, max(int(paper.max()) * 2 // 3, 64))
    return ((paper - grey).astype(np.uint16) * 255 // light).astype(np.uint8)


def window_for(grey: Pixels) -> int:
    """A window just wide enough to show all sharp edges: a wider one takes shadows for ink."""
    view = reduced(grey, _SURVEY_SIDE)
    edges = _edges(view)
    shown = {
        count: _strength(
            np.minimum(edges, _edges(_paper(view, max(view.shape) // count + 1) - view))
        )
        for count in _WINDOWS_PER_SIDE
    }
    enough = 0.8 * max(shown.values())
    count = max(count for count, strength in shown.items() if strength >= enough)
    return max(5, 3 * max(grey.shape) // (2 * count))  # with room for where strokes meet


def _paper(grey: Pixels, window: int) -> Pixels:
    """With everything dark and narrower than `window` painted over. Wide shadows stay."""
    down, across = (min(window, size + 2) for size in grey.shape)
    # Repeating the border makes a strip of table along it wide, too.
    padded = np.pad(grey, ((down - 1, down - 1), (across - 1, across - 1)), "edge")
    brightest = _running_maximum(_running_maximum(padded, down).T, across)
    return ~_running_maximum(_running_maximum(~brightest, across).T, down)


def _running_maximum(grey: Pixels, rows: int) -> Pixels:
    """Of every `rows` rows in turn. By doubling, it is many times faster than SciPy's filter."""
    covered = 1
    while covered < rows:
        step = min(covered, rows - covered)
        grey, covered = np.maximum(grey[:-step], grey[step:]), covered + step
    return grey


def _edges(grey: Pixels) -> Pixels:
    here, below, beside = grey[:-1, :-1].astype(np.int16), grey[1:, :-1], grey[:-1, 1:]
    return np.maximum(abs(here - below), abs(here - beside)).astype(np.uint8)


def _strength(contrast: Pixels) -> int:
    """Cubed, so that a few strokes outweigh much faint noise."""
    return int(_CUBES.take(contrast).sum())
