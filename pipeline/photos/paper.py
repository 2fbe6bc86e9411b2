"""Telling ink from paper, whatever the lighting."""

import math

import numpy as np
from PIL import Image, ImageFilter

from pipeline.base.arrays import Pixels
from pipeline.photos.marks import Mark
from pipeline.photos.masks import closed, level, reduced, running_maximum

_SURVEY_SIDE = 200  # enough to judge a picture as a whole
_COARSEST_SIDE = 12  # at which the boldest strokes are thin, but a sheet on a table is not
_WINDOWS_PER_SIDE = (24, 8, 3)  # for a thin pen, a marker and a close-up
_NOISE_RANGE = 20  # about nine standard deviations, in lower quartiles of the steps between pixels
_STANDING_OUT = 6
_SHADE = 80  # what is broad, and no darker than this, is a shadow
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
    """With the grain of the paper and of the pencil evened out."""
    return np.asarray(Image.fromarray(grey).filter(ImageFilter.BoxBlur(0.5)))


def is_two_tone(grey: Pixels) -> bool:
    """As a drawing or a clean scan is, which has no shadows to be misled by."""
    grey = grey[:: 1 + len(grey) // _SURVEY_SIDE]
    from_extremes = np.minimum(grey - grey.min(), grey.max() - grey)
    return level(from_extremes, 75) < int(np.ptp(grey)) // 12


def ink_in_drawing(grey: Pixels) -> Pixels:
    """Here the paper is even, so a stroke may be of any width, and lie along the border."""
    paper = level(grey[grey >= grey.max() - np.ptp(grey) // 2], 40)
    return paper - np.minimum(smoothed(grey), paper)


def ink_in_photo(grey: Pixels) -> tuple[Pixels, int]:
    """How much darker each pixel is than the grain of its paper, and how dark that grain is."""
    grey = smoothed(grey)
    ink = ink_on(grey, window_for(grey))
    # The paper is taken from its brightest grains, so bare paper's level measures the noise.
    grain = level(ink[::2, ::2], 30)
    return np.maximum(ink, grain) - np.uint8(grain), grain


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
    return closed(grey, window, window)


def _edges(grey: Pixels) -> Pixels:
    here, below, beside = grey[:-1, :-1].astype(np.int16), grey[1:, :-1], grey[:-1, 1:]
    return np.maximum(abs(here - below), abs(here - beside)).astype(np.uint8)


def _strength(contrast: Pixels) -> int:
    """Cubed, so that a few strokes outweigh much faint noise."""
    return int(_CUBES.take(contrast).sum())


def lies_on_paper(mark: Mark, grey: Pixels, ink: Pixels) -> bool:
    """A stroke has clean, lighter ground all round it, unlike wood grain or a shadow."""
    reach = 4 + max(mark.height, mark.width) // 8
    top, left = max(0, mark.top - reach), max(0, mark.left - reach)
    around = slice(top, mark.bottom + reach), slice(left, mark.right + reach)
    if mark.darkness < _STANDING_OUT * level(ink[around][::2, ::2], 30):
        return False
    dark, own = ~grey[around], np.zeros(grey[around].shape, bool)
    own[mark.top - top : mark.bottom - top, mark.left - left : mark.right - left] = mark.ink > 0
    broad = max(3, min(grey.shape) // 7)
    may_be_a_shadow = mark.darkness < _SHADE and mark.area >= broad
    if may_be_a_shadow and closed(~own * np.uint8(255), broad, broad).min() == 0:
        return False
    beside = running_maximum(dark * own, min(reach, 4 * round(mark.pen)) + 3)
    ring = (beside > 0) & ~own
    is_dark = dark[ring] + mark.darkness / 10 >= beside[ring]
    return bool(4 * np.count_nonzero(is_dark) <= len(is_dark))
