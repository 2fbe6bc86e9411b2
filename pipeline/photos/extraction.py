"""Finding the one digit in a picture."""

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.preparation import MNIST_SIDE
from pipeline.photos.close_up import close_up_strokes
from pipeline.photos.framing import framed
from pipeline.photos.masks import LONGEST_SIDE, fitted, level, reduced
from pipeline.photos.measures import is_framed
from pipeline.photos.paper import dark_on_light, ink_on, is_only_noise, smoothed, window_for
from pipeline.photos.ruling import without_lines
from pipeline.photos.strokes import digit_strokes

_FEWEST_PIXELS = 6  # in height, for a digit to have a shape
_TINY_SIDE = 48  # smaller pictures are enlarged, so that a stroke is several pixels wide
_FAINTEST = 12  # of 255; JPEG's artefacts stay under it


def digit_in(grey: Pixels, side: int = MNIST_SIDE, size: int | None = None) -> Pixels | None:
    """The digit in MNIST's style, (side, side) with ink high, or None if there is none.

    `size` is its height in pixels, where that is not to be MNIST's share of the side.
    """
    if len(grey) < _FEWEST_PIXELS or not grey.size:
        return None
    for picture in grey, ~grey:
        if not size and grey.shape == (side, side) and is_framed(picture[np.newaxis])[0]:
            return picture.copy()
    grey = reduced(grey, LONGEST_SIDE)
    if is_only_noise(grey):
        return None
    if max(grey.shape) < _TINY_SIDE:
        grey = fitted(grey, 2 * _TINY_SIDE)
    grey = dark_on_light(grey)
    strokes = close_up_strokes(grey)
    if strokes is None:
        strokes = _strokes_on_page(grey)
    return None if strokes is None else framed(strokes, side, size)


def _strokes_on_page(grey: Pixels) -> Pixels | None:
    grey = smoothed(grey)
    ink = ink_on(grey, window_for(grey))
    # The paper is taken from its brightest grains, so bare paper's level measures the noise.
    grain = level(ink, 30)
    ink = np.maximum(ink, grain) - np.uint8(grain)
    noise = max(_FAINTEST, 3 * grain // 2)
    # Lines are traced at a lower level, or the darker bits of a faint one would stay.
    ink = without_lines(ink, max(noise, _darkest(ink) // 10))
    return digit_strokes(grey, ink, max(noise, _darkest(ink) // 6))


def _darkest(ink: Pixels) -> int:
    """Leaving out as many pixels as a few black specks would cover."""
    return level(ink, 100 - 50 / min(ink.shape))
