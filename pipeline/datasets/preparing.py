"""Learns a `Preparation` from the training digits, and brings every other picture to it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.base.arrays import Integers, Pixels
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.datasets.arrangement import Pictures
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.ink import with_ink_high
from pipeline.datasets.limits import check_side
from pipeline.datasets.names import listed
from pipeline.datasets.pictures import grey_of
from pipeline.datasets.pixels import as_pixels
from pipeline.datasets.sources import Source
from pipeline.photos import measures
from pipeline.settings.schema import Data

_SAMPLE, _SAMPLE_PIXELS = 1000, 2**21
_TALL = 0.2  # MNIST and USPS have about 0.35, and Fashion-MNIST 0.12
_TALLNESS_SPREAD = 0.28  # among handwritten digits
_FEWEST_TO_JUDGE = 5


def learned_from(images: Pixels, classes: tuple[str, ...], data: Data) -> Preparation:
    some = _sample(images)
    sizes = np.sort(measures.sizes(some, measures.JPEG_NOISE)).clip(1).tolist()
    altered = (with_ink_high(some, "auto")[0] != some).any(axis=(1, 2))
    return Preparation(
        images.shape[1],
        framing="mnist" if 20 * measures.is_framed(some).sum() >= 19 * len(some) else "as_is",
        digit_sizes=(sizes[len(some) // 20], sizes[-1 - len(some) // 20]),
        ink=data.ink if 100 * altered.sum() > len(some) else "auto",
        tall=math.fsum(measures.tallness(some)) > _TALL * len(some),
        classes=classes,
    )


def prepared(
    pictures: Pictures,
    preparation: Preparation,
    data: Data,
    notes: list[str],
    refuse_several: bool = True,
) -> Pixels:
    """The pictures in the form of the training digits; all blank where there is not one digit.

    Every front door comes through here, and no picture's result depends on another's.
    """
    images, source, _ = pictures
    if not source.pictures:
        assert images is not None
        images = as_pixels(images, source, _with_ink_of(preparation, data), notes)
        if data.framing != "photos":
            return _redrawn_to_fit(images, preparation, data, notes)
    result, several = np.zeros((pictures.total, preparation.side, preparation.side), np.uint8), []
    for n, grey in enumerate([None] * pictures.total if images is None else images):
        try:
            result[n] = (
                prepared_file(source.pictures[n], preparation, data, grey)
                if source.pictures
                else _digit_in_photo(source.place(n), np.asarray(grey), preparation)
            )
        except measures.SeveralDigits:
            several.append(source.place(n))
    if several and refuse_several:
        raise UserError(
            f"several digits in {listed(several)}; crop to one digit, or take the picture out and "
            "give it to `digits collect`"
        )
    if several:
        notes.append(f"Several digits, and so no answer, in {listed(several)}")
    return result


def prepared_file(
    file: Source, preparation: Preparation, data: Data, grey: Pixels | None = None
) -> Pixels:
    """A picture that is like the training pictures is taken as an array is; any other is a photo.

    `grey` is the file's content, if that is decoded already.
    """
    grey, side = grey_of(file) if grey is None else grey, preparation.side
    if data.framing == "as_is":
        check_side(file.name, *grey.shape)
    if data.framing == "as_is" or (data.framing == "auto" and grey.shape == (side, side)):
        alone = Pictures(grey[np.newaxis], NamedArray(file.name, "", grey))
        if "as_is" in (data.framing, preparation.framing):
            return prepared(alone, preparation, data, [])[0]
        pixels = prepared(alone, preparation, replace(data, framing="as_is"), [])
        if measures.is_framed(pixels)[0]:
            return pixels[0]
    grey = grey.T if data.orientation == "transposed" else grey
    return _digit_in_photo(file.name, grey, preparation)


def _digit_in_photo(name: str, grey: Pixels, preparation: Preparation) -> Pixels:
    from pipeline.reader.one_digit import digit_in  # late, because it loads Numba and a network

    try:
        digit = digit_in(grey, preparation.side, measures.size_to_draw(preparation))
    except measures.SeveralDigits:
        raise measures.SeveralDigits(
            f"{name} holds several digits; `digits read` reads them all"
        ) from None
    return np.zeros((preparation.side, preparation.side), np.uint8) if digit is None else digit


def orientation_question(images: Pixels, source: NamedArray, data: Data) -> str | None:
    """Handwriting is clearly wider than tall only when it is transposed."""
    if data.orientation == "upright" or len(images) < _FEWEST_TO_JUDGE:
        return None
    tallness = measures.tallness(_sample(images))
    doubt = 2 * max(tallness.std(), _TALLNESS_SPREAD) / math.sqrt(len(tallness))
    if tallness.mean() + doubt >= -0.05:
        return None
    return (
        f"the pictures in {source} seem to lie on their side: set "
        "data.orientation to transposed to turn them, or to upright to leave them"
    )


def _with_ink_of(preparation: Preparation, data: Data) -> Data:
    ink: Any = preparation.ink if data.ink == "auto" else data.ink
    return data if ink == data.ink else replace(data, ink=ink)


def _redrawn_to_fit(
    images: Pixels, preparation: Preparation, data: Data, notes: list[str]
) -> Pixels:
    """Cut-out digits keep their place, unless they or their pictures have quite another size."""
    side, misfits = preparation.side, _misfits(images, preparation, data)
    if images.shape[1] == side and not len(misfits):
        return images
    from pipeline.photos.framing import framed  # late, because Pillow is seldom needed
    from pipeline.photos.masks import box_of

    blanks = np.zeros((len(images), side, side), np.uint8)
    result = images.copy() if images.shape == blanks.shape else blanks
    for n in misfits:
        result[n] = framed(
            images[n][box_of(images[n] > images[n].max() // 4)],
            side,
            measures.size_to_draw(preparation),
        )
    notes.append(f"  {len(misfits):,} redrawn at the size of the training digits")
    return result


def _misfits(images: Pixels, preparation: Preparation, data: Data) -> Integers:
    if images.shape[1] != preparation.side:
        return np.flatnonzero(images.any(axis=(1, 2)))
    if data.framing == "as_is" or not preparation.digit_sizes:
        return np.zeros(0, np.int64)
    (smallest, largest), margin = preparation.digit_sizes, max(2, preparation.side // 5)
    too_large = measures.sizes(images, measures.JPEG_NOISE) >= largest + margin
    with_faint_ink = measures.sizes(images, 0)
    too_small = (with_faint_ink > 0) & (with_faint_ink < smallest - margin - 1)
    odd = np.flatnonzero(too_large | too_small)
    return odd[measures.is_clean(images[odd])] if len(odd) else odd


def _sample(images: Pixels) -> Pixels:
    count = min(_SAMPLE, 1 + _SAMPLE_PIXELS // images[0].size)
    return images[:: 1 + len(images) // count]
