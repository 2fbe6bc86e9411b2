"""Learns a `Preparation` from the training pictures, and fits every other picture to it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pipeline.base.arrays import Integers, Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import MNIST_SIDE, Preparation
from pipeline.datasets.arrays import NamedArray, NeedsSetting, Pictures
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.limits import MAX_SIDE, MIN_SIDE, check_side, check_size
from pipeline.datasets.names import listed
from pipeline.datasets.preparing.pixels import as_pixels, with_ink_high
from pipeline.photos import measures
from pipeline.settings.schema import Data

if TYPE_CHECKING:
    from pipeline.photos.decoding import Picture

NO_DIGIT, SEVERAL_DIGITS = "no digit found", "several digits"

_SAMPLE, _SAMPLE_PIXELS = 1000, 2**21
_TALL = 0.2  # MNIST and USPS have about 0.35, and Fashion-MNIST 0.12
_ODD_SHARE = 0.1  # with more pictures of other sizes than this, a set is one of photos


class Prepared(NamedTuple):
    images: Pixels
    doubts: dict[int, str]  # why a photo shows no single digit, by its position; it is left blank


def pages_of(source: Source) -> Iterator["Picture"]:
    from pipeline.photos import decoding  # late, because Pillow is seldom needed

    with source.open() as file:
        yield from decoding.pages(source.name, file)


def picture_of(source: Source) -> "Picture":
    first, *later = islice(pages_of(source), 2)
    if later:
        raise UserError(f"{source.name} has several pages; save each one as a file of its own")
    return first


def decoded(pictures: Pictures, data: Data) -> Pictures:
    """Fill in `images` if the files are squares of one size, or any one size with `as_is`."""
    files = pictures.source.pictures
    if pictures.images is not None or data.framing == "photos":
        return pictures
    by_size: dict[tuple[int, ...], dict[int, Pixels]] = defaultdict(dict)
    usual: dict[int, Pixels] = {}
    for n, source in enumerate(files):
        grey = picture_of(source).grey
        short, long = sorted(grey.shape)
        if short >= MIN_SIDE and long <= MAX_SIDE and (short == long or data.framing == "as_is"):
            by_size[grey.shape][n] = grey
            usual = max(usual, by_size[grey.shape], key=len)
            check_size(str(pictures.source), len(by_size[grey.shape]) * grey.size)
        if n + 1 - len(usual) > _ODD_SHARE * len(files):
            return pictures
    if odd := [source.name for n, source in enumerate(files) if n not in usual]:
        height, width = next(iter(usual.values())).shape
        raise NeedsSetting(
            f"{listed(odd)}: not {height}x{width}, as the other {len(usual):,} pictures are; "
            "resize or remove, or set data.framing to photos to find the digit in every picture"
        )
    return pictures._replace(images=np.array(list(usual.values())))


def learned_from(digits: Digits, are_upright_digits: bool, data: Data) -> Preparation:
    count = min(_SAMPLE, 1 + _SAMPLE_PIXELS // digits.images[0].size)
    some, labels = digits.take(slice(None, None, 1 + len(digits.labels) // count))
    sizes = measures.sizes(some, measures.JPEG_NOISE).clip(1)
    usual = np.sort(sizes)[[len(some) // 20, -1 - len(some) // 20]].tolist()
    # A whole class of another size is no misfit, however few its pictures are.
    medians = [int(np.median(sizes[labels == label])) for label in np.unique(labels)]
    usual += [size for size in medians if size not in _fitting_sizes(usual, some.shape[1])]
    altered = (with_ink_high(some, "auto")[0] != some).any(axis=(1, 2))
    return Preparation(
        some.shape[1],
        framing="mnist" if 20 * measures.is_framed(some).sum() >= 19 * len(some) else "as_is",
        digit_sizes=(min(usual), max(usual)),
        ink=data.ink if 100 * altered.sum() > len(some) else "auto",
        tall=are_upright_digits or math.fsum(measures.tallness(some)) > _TALL * len(some),
    )


def prepared(
    pictures: Pictures, preparation: Preparation | None, data: Data, notes: list[str]
) -> Prepared:
    """Return the pictures in the form of the training pictures. Every front door comes here.

    The training pictures themselves have no `preparation`. Among them only photos are fitted, as
    MNIST's digits are. No picture's result depends on another's.
    """
    images, source, _ = pictures
    if not preparation:
        if images is not None and data.framing != "photos":
            return Prepared(as_pixels(images, source, data, notes), {})
        notes.append(f"  the digit in each is found, and fitted to {MNIST_SIDE}x{MNIST_SIDE}")
        preparation = Preparation(MNIST_SIDE)
    if images is not None and not source.pictures:
        ink: Any = preparation.ink if data.ink == "auto" else data.ink
        images = as_pixels(images, source, replace(data, ink=ink), notes)
        if data.framing != "photos":
            return Prepared(_redrawn_to_fit(images, preparation, data, notes), {})
    result, doubts = np.zeros((pictures.total, preparation.side, preparation.side), np.uint8), {}
    for n, grey in enumerate([None] * pictures.total if images is None else images):
        try:
            digit = (
                prepared_file(source.pictures[n], preparation, data, grey)
                if source.pictures
                else _digit_in_photo(source.place(n), np.asarray(grey), preparation)
            )
        except measures.SeveralDigits:
            doubts[n] = SEVERAL_DIGITS
            continue
        if digit is None:
            doubts[n] = NO_DIGIT
        else:
            result[n] = digit
    return Prepared(result, doubts)


def prepared_file(
    file: Source, preparation: Preparation, data: Data, grey: Pixels | None = None
) -> Pixels | None:
    """Take a picture that is like the training pictures as an array, and any other as a photo.

    `grey` is the file's content, if that is decoded already. A photo may hold no digit.
    """
    grey, side = picture_of(file).grey if grey is None else grey, preparation.side
    alone = Pictures(grey[np.newaxis], NamedArray(file.name, "", grey))
    has_the_size = data.framing == "auto" and max(grey.shape) == side
    if data.framing == "as_is" or (has_the_size and preparation.framing == "as_is"):
        check_side(file.name, *grey.shape)
        return prepared(alone, preparation, data, []).images[0]
    if has_the_size and grey.shape == (side, side):
        pixels, _ = prepared(alone, preparation, replace(data, framing="as_is"), [])
        if measures.is_framed(pixels)[0]:
            return pixels[0]
    grey = grey.T if data.orientation == "transposed" else grey
    return _digit_in_photo(file.name, grey, preparation)


def _digit_in_photo(name: str, grey: Pixels, preparation: Preparation) -> Pixels | None:
    from pipeline.reader.one_digit import digit_in  # late, because it loads Numba and a network

    try:
        return digit_in(grey, preparation.side, measures.size_to_draw(preparation))
    except measures.SeveralDigits:
        message = f"{name} holds several digits; `digits read` reads them all"
        raise measures.SeveralDigits(message) from None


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
        ink = images[n][box_of(images[n] > images[n].max() // 4)]
        result[n] = framed(ink, side, measures.size_to_draw(preparation))
    notes.append(f"  {len(misfits):,} redrawn at the size of the training digits")
    return result


def _misfits(images: Pixels, preparation: Preparation, data: Data) -> Integers:
    if images.shape[1] != preparation.side:
        return np.flatnonzero(images.any(axis=(1, 2)))
    if data.framing == "as_is" or not preparation.digit_sizes:
        return np.zeros(0, np.int64)
    fitting = _fitting_sizes(preparation.digit_sizes, preparation.side)
    too_large = measures.sizes(images, measures.JPEG_NOISE) >= fitting.stop
    with_faint_ink = measures.sizes(images, 0)
    too_small = (with_faint_ink > 0) & (with_faint_ink < fitting.start)
    odd = np.flatnonzero(too_large | too_small)
    return odd[measures.is_clean(images[odd])] if len(odd) else odd


def _fitting_sizes(digit_sizes: Any, side: int) -> range:
    margin = max(2, side // 5)
    return range(digit_sizes[0] - margin - 1, digit_sizes[1] + margin)
