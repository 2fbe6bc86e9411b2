"""A picture file of any size and colour, as 8-bit grey."""

import io
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageFilter, TiffImagePlugin

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.photos.masks import reduction, working_reduction

MAX_PIXELS = 400_000_000

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM", "WEBP")  # JPEG includes MPO
_VISIBLE_CONTRAST = 16
_PILLOW_SETTINGS = threading.Lock()
_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # cameras keep 10, 12 or 14 bits in 16
_ORIENTATION_TAG, _SUBFILE_TAG, _IS_A_PREVIEW = 0x0112, 0x00FE, 1
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Picture(NamedTuple):
    grey: Pixels  # upright, and reduced if it is large
    size: tuple[int, int]  # the width and height that it had before that reduction

    @classmethod
    def of(cls, grey: Pixels) -> "Picture":
        return cls(grey, (grey.shape[1], len(grey)))


def pages(name: str, file: BinaryIO) -> Iterator[Picture]:
    """Yield each page of a TIFF file, or the one picture of any other."""
    with _size_limit(name):
        opened = Image.open(file, formats=_FORMATS)
        count = opened.n_frames if isinstance(opened, TiffImagePlugin.TiffImageFile) else 1
    for number in range(count):
        with _size_limit(name):
            if number:
                opened.seek(number)
                if opened.getexif().get(_SUBFILE_TAG, 0) & _IS_A_PREVIEW:
                    continue
            picture = in_grey(opened)
        yield picture


def from_array(values: Any) -> Picture:
    """Return the picture in an array of (height, width), or with 3 or 4 channels after those."""
    values = np.asarray(values)
    values = values[..., 0] if values.shape[2:] == (1,) else values
    is_shaped = values.ndim == 2 or values.shape[2:] in ((3,), (4,))
    if not (is_shaped and values.size and values.dtype.kind in "biuf"):
        raise UserError(
            "a picture must be numbers of shape (height, width), or with 3 or 4 channels, not "
            f"{values.dtype} of shape {values.shape}"
        )
    if values.dtype != np.uint8:
        rows = Image.fromarray(values.reshape(len(values), -1).astype(np.float32))
        values = np.asarray(_eight_bit(rows)).reshape(values.shape)
    return in_grey(Image.fromarray(values))


def in_grey(picture: Image.Image) -> Picture:
    size, factor = picture.size, working_reduction(picture.size)
    picture.draft(None, (max(1, picture.width // factor), max(1, picture.height // factor)))
    picture.load()
    picture = _eight_bit(_upright(picture))
    if (picture.width > picture.height) != (size[0] > size[1]):  # it was turned
        size = size[1], size[0]
    picture = picture.reduce(working_reduction(picture.size))
    grey = np.asarray(_clearest_grey(picture))
    if picture.mode == "RGBA":
        grey = _flattened(grey, np.asarray(picture.getchannel("A")))
    return Picture(grey, size)


@contextmanager
def _size_limit(name: str) -> Iterator[None]:
    """Lend Pillow our limit, which it checks before it allocates. Its own is a global."""
    with _PILLOW_SETTINGS, warnings.catch_warnings(action="ignore"):  # such as of odd EXIF data
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        except (Image.DecompressionBombWarning, Image.DecompressionBombError):
            raise UserError(
                f"{name} has more than the limit of {MAX_PIXELS // 10**6} megapixels; "
                "crop it or save it smaller"
            ) from None
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _upright(picture: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` writes all the tags out again, and fails on any odd one."""
    orientation = 1
    with suppress(SyntaxError, ValueError, struct.error):  # tags too damaged to say
        orientation = picture.getexif().get(_ORIENTATION_TAG, 1)
    return picture.transpose(_TURNS[orientation]) if orientation in _TURNS else picture


def _eight_bit(picture: Image.Image) -> Image.Image:
    """In mode L, RGB or RGBA."""
    if picture.mode.startswith(("I", "F")):  # which Pillow would clip instead of scaling
        values = np.nan_to_num(np.array(picture, np.float32), copy=False, posinf=0, neginf=0)
        top = float(values.max())
        # Files do not say their range, and floats may overshoot it a little.
        overshoot = 1.5 if picture.mode == "F" else 1
        white = next((white for white in _WHITES if top <= overshoot * white), top)
        values /= np.float32(white / 255)
        return Image.fromarray(np.rint(values, out=values).clip(0, 255).astype(np.uint8))
    mode = "RGB" if Image.getmodebase(picture.mode) != "L" else "L"
    mode = "RGBA" if picture.has_transparency_data else mode
    return picture if picture.mode == mode else picture.convert(mode)


def _clearest_grey(picture: Image.Image) -> Image.Image:
    """The brightness, unless one colour shows twice the contrast, as blue does for yellow ink."""
    brightness = picture.convert("L")
    if picture.mode == "L":
        return brightness

    def contrast(band: Image.Image) -> int:
        band = band.reduce(reduction(band.size, 400))
        blurred = band.filter(ImageFilter.BoxBlur(max(band.size) // 32 + 1))
        return int(np.asarray(ImageChops.difference(band, blurred)).max())

    clearest = max(picture.split()[:3], key=contrast)
    return clearest if contrast(clearest) > 2 * contrast(brightness) else brightness


def _flattened(grey: Pixels, opacity: Pixels) -> Pixels:
    if opacity.min() == 255:
        return grey
    if opacity.max() == 0:
        return opacity
    solid = opacity > opacity.max() // 2
    shades = grey[solid]
    usual = int(np.median(shades))
    box = solid.any(axis=0).sum() * solid.any(axis=1).sum()
    if 2 * len(shades) >= box and np.ptp(shades) > _VISIBLE_CONTRAST:  # a sheet with writing on it
        return np.where(solid, grey, np.uint8(usual))
    ink = grey if usual > 127 else 255 - grey  # strokes alone come out light on black
    return ((ink.astype(np.uint16) * opacity + 127) // 255).astype(np.uint8)


def png(picture: Image.Image | Pixels) -> bytes:
    file = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(file, "PNG")
    return file.getvalue()
