"""What the pixel values mean: their range, which end is ink, and which way is up."""

from collections.abc import Callable

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.names import Array, Named
from pipeline.settings.schema import Data

_OVERSHOOT = 0.2  # resampling leaves values a little outside 0..1
_SAMPLE = 2000
_PIXELS_AT_ONCE = 2**20


def as_pixels(images: Array, source: Named, data: Data, say: Callable[[str], None]) -> Pixels:
    """0 to 255 with the ink high, and transposed if the settings say so."""
    low, high = data.pixel_range or _evident_range(images, source)
    slack = _OVERSHOOT if high - low <= 2 else 0.5
    all_fit = images.dtype == np.uint8 and low <= 0 and high >= 255
    if not all_fit and not (low - slack <= images.min() and images.max() <= high + slack):
        raise _outside(images, source, low - slack, high + slack, f"{low:g}..{high:g}")
    if (low, high) != (0, 255):
        say(f"  pixels {low:g}..{high:g}, scaled to 0..255")
    pixels = _scaled(images, low, high)
    if data.ink == "low" or (data.ink == "auto" and _has_light_border(pixels)):
        say("  dark ink on a light ground, inverted")
        pixels = 255 - pixels
    return pixels.transpose(0, 2, 1) if data.orientation == "transposed" else pixels


def orientation_question(images: Pixels, source: Named, data: Data) -> str | None:
    if data.orientation == "auto" and lies_on_its_side(images):
        return (
            f"the pictures in {source} seem to lie on their side: set "
            "data.orientation to transposed to turn them, or to upright to leave them"
        )
    return None


def lies_on_its_side(images: Pixels) -> bool:
    """Handwriting is taller than it is wide: about +0.33 by this measure, or -0.33 transposed."""
    some, places = _sample(images), np.arange(images.shape[1])

    def spread(profiles: Array) -> Array:
        shares = profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1)
        variance: Array = (shares * places**2).sum(axis=1) - (shares * places).sum(axis=1) ** 2
        return variance

    tall, wide = spread(some.sum(axis=2)), spread(some.sum(axis=1))
    tallness = (tall - wide) / (tall + wide + 1e-9)
    return bool(tallness.mean() + 2 * tallness.std() / np.sqrt(len(some)) < -0.05)


def _evident_range(images: Array, source: Named) -> tuple[float, float]:
    """Judged on the bulk of the values, so that a stray one is reported and not obeyed."""
    some = _sample(images).astype(np.float32).ravel()
    inked = some[np.isfinite(some) & (some != 0)]
    if not len(inked):
        return 0, 255
    low, high = np.quantile(inked[:: 1 + len(inked) // 50_000], [0.02, 0.98])
    if high <= 1 + _OVERSHOOT:
        if low < -0.5:
            return -1, 1
        in_256ths = inked.max() < 1 and (inked * 256 % 1 == 0).all() and (inked * 128 % 1).any()
        return 0, 255 / 256 if in_256ths else 1
    brightest = inked.max() if inked.max() > 100 else images.max()
    if brightest == 16:  # the UCI digits that come with scikit-learn
        return 0, 16
    if low < 0 or high > 255 or brightest <= 100:
        raise UserError(
            f"{source}: the pixels run from {images.min():g} to {images.max():g}, "
            "which is no usual range; set data.pixel_range to [blank, full ink]"
        )
    return 0, 255


def _outside(images: Array, source: Named, low: float, high: float, expected: str) -> UserError:
    wrong = ~((images >= low) & (images <= high))
    sample = int(wrong.any(axis=(1, 2)).argmax())
    value = float(images[sample][wrong[sample]][0])
    place = source.place(sample)
    if np.isnan(value):
        return UserError(f"{place}: a pixel is NaN, not a number; mend it or delete the picture")
    return UserError(
        f"{place}: a pixel is {value:g}, outside {expected}; mend it, or set data.pixel_range"
    )


def _scaled(images: Array, low: float, high: float) -> Pixels:
    unchanged = images.dtype == np.uint8 and (low, high) == (0, 255)
    if unchanged and images.strides[2] == 1:
        return images
    pixels = np.empty(images.shape, np.uint8)
    step = max(1, _PIXELS_AT_ONCE // images[0].size)
    for start in range(0, len(images), step):
        part = images[start : start + step].copy(order="K")  # MATLAB's order is turned in the cache
        if not unchanged:  # through float32, so that every format gives the same pixels
            part = np.rint((part.astype(np.float32) - low) * (255 / (high - low))).clip(0, 255)
        pixels[start : start + step] = part
    return pixels


def _has_light_border(images: Pixels) -> bool:
    some = _sample(images)
    border = np.concatenate([some[:, 0], some[:, -1], some[:, :, 0], some[:, :, -1]])
    return bool(np.median(border) > 127 and border.mean() > some.mean() + 5)


def _sample(images: Array) -> Array:
    count = min(_SAMPLE, 1 + 2 * _PIXELS_AT_ONCE // images[0].size)
    return images[:: 1 + len(images) // count]
