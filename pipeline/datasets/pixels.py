"""A file's values to pixels from 0 to 255. Each picture is judged alone."""

import numpy as np

from pipeline.base.arrays import Doubles, Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, NamedArray
from pipeline.datasets.ink import with_ink_high
from pipeline.settings.schema import Data

_OVERSHOOT = 0.2  # resampling leaves values a little outside 0..1
_UCI_TOP = 16  # in the digits that come with scikit-learn
_PIXELS_AT_ONCE = 2**20


def as_pixels(images: Array, source: NamedArray, data: Data, notes: list[str]) -> Pixels:
    """Upright, with the ink high on a blank ground. `images` is never written to."""
    # A file of plain bytes is not copied unless a picture has to change.
    is_shared = images.dtype == np.uint8 and images.strides[2] == 1
    pixels = images if is_shared else np.empty(images.shape, np.uint8)
    step, scaled, inverted = max(1, _PIXELS_AT_ONCE // images[0].size), 0, 0
    for start in range(0, len(images), step):
        part = images[start : start + step]
        if part.strides[2] != part.itemsize:  # MATLAB's order is quicker to turn in the cache
            part = np.ascontiguousarray(part.copy(order="K"))
        low, high = _ranges(part, data)
        scaled += int(np.count_nonzero(high - low != 255))
        result, count = with_ink_high(_scaled(part, low, high, source, start), data.ink)
        inverted += count
        if pixels is images and result is not part:
            pixels = images.copy()
        if pixels is not images:
            pixels[start : start + step] = result
    if scaled:
        notes.append(f"  {scaled:,} in {source} scaled to 0..255")
    if inverted:
        notes.append(
            f"  {inverted:,} in {source} have dark ink on a light ground, and are inverted"
        )
    return pixels.transpose(0, 2, 1) if data.orientation == "transposed" else pixels


def _ranges(images: Array, data: Data) -> tuple[Doubles, Doubles]:
    """The values that stand for 0 and for 255 in each picture."""
    low, high = (np.full(len(images), end, np.float64) for end in data.pixel_range or (0, 255))
    if data.pixel_range:
        return low, high
    top = images.max(axis=(1, 2))
    high[(top > 0) & (top <= _UCI_TOP)] = _UCI_TOP
    if images.dtype == np.uint8:
        high[top == 1] = 1
        return low, high
    # Judged on the bulk of the values, so that a stray one is reported and not obeyed.
    inked = np.count_nonzero(images, axis=(1, 2))
    is_unit = (inked > 0) & (50 * np.count_nonzero(images > 1 + _OVERSHOOT, axis=(1, 2)) <= inked)
    high[is_unit] = 1
    low[is_unit & (images.min(axis=(1, 2)) < -_OVERSHOOT)] = -1
    below_one = np.flatnonzero(is_unit & (top < 1) & (low == 0))
    steps = images[below_one].astype(np.float32) * 256
    in_256ths = (steps == np.floor(steps)).all(axis=(1, 2))
    high[below_one[in_256ths][(steps[in_256ths] % 16).any(axis=(1, 2))]] = 255 / 256
    return low, high


def _scaled(images: Array, low: Doubles, high: Doubles, source: NamedArray, start: int) -> Pixels:
    if images.dtype == np.uint8 and (low == 0).all() and (high == 255).all():
        return images
    lowest, highest = low - _OVERSHOOT, high + np.where(high - low <= 2, _OVERSHOOT, 0.5)
    fits = (images.min(axis=(1, 2)) >= lowest) & (images.max(axis=(1, 2)) <= highest)
    if not fits.all():
        n = int(fits.argmin())
        value = float(images[n][~((images[n] >= lowest[n]) & (images[n] <= highest[n]))][0])
        problem = f"{value:g}, outside {low[n]:g}..{high[n]:g}; mend it, or set data.pixel_range"
        if np.isnan(value):
            problem = "NaN, not a number; mend it or delete the picture"
        raise UserError(f"{source.place(start + n)}: a pixel is {problem}")
    # Through float32, so that every format gives the same pixels.
    blank, factor = (x.astype(np.float32)[:, None, None] for x in (low, 255 / (high - low)))
    return np.rint((images.astype(np.float32) - blank) * factor).clip(0, 255).astype(np.uint8)
