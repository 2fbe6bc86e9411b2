"""From a file's values to grey squares with light ink on black. Each picture is judged alone."""

from dataclasses import replace

import numpy as np

from pipeline.base.arrays import Doubles, Pixels
from pipeline.datasets.arrays import Array, NamedArray, NeedsSetting
from pipeline.photos.measures import NEAR_BLANK, Flags
from pipeline.settings.schema import Data

_OVERSHOOT = 0.2  # resampling leaves values a little outside 0..1
_UCI_TOP = 16  # in the digits that come with scikit-learn
_PIXELS_AT_ONCE, _SAMPLE = 2**20, 500
_BRIGHTNESS = np.array([19595, 38470, 7471], np.uint32)  # of red, green and blue, in 65,536ths
_FAINT = 100  # ink under this is brought up to 255
_LEAST_CONTRAST = 16  # anything fainter on paper is its grain


def as_pixels(images: Array, source: NamedArray, data: Data, notes: list[str]) -> Pixels:
    """Return the pictures as `Digits` holds them. `images` is never written to."""
    pixels = _grey_pixels(images, source, data, notes)
    height, width = pixels.shape[1:]
    if height != width:
        gaps = (max(height, width) - side for side in (height, width))
        pixels = np.pad(pixels, [(0, 0), *((gap // 2, gap - gap // 2) for gap in gaps)])
        notes.append(f"  {len(images):,} in {source} padded to squares")
    return pixels.transpose(0, 2, 1) if data.orientation == "transposed" else pixels


def are_light_crops(images: Array, source: NamedArray, data: Data) -> bool:
    """Say whether they are tight crops of light ink, and a few bold ones look like dark ink."""
    some = images[:: 1 + len(images) // _SAMPLE]
    some = _grey_pixels(some, source, replace(data, ink="as_is"), [])
    edges = some[:, 0], some[:, -1], some[:, :, 0], some[:, :, -1]
    are_crops = np.mean([np.ptp(edge, axis=1) > 127 for edge in edges]) > 0.5
    return bool(are_crops and 0 < _on_light_ground(some).mean() < 0.2)


def _grey_pixels(images: Array, source: NamedArray, data: Data, notes: list[str]) -> Pixels:
    # A file of plain bytes is not copied unless a picture has to change.
    is_shared = images.dtype == np.uint8 and images.strides[2:] == (1,)
    pixels = images if is_shared else np.empty(images.shape[:3], np.uint8)
    step, scaled, inverted = max(1, _PIXELS_AT_ONCE // images[0].size), 0, 0
    for start in range(0, len(images), step):
        part = images[start : start + step]
        if part.strides[-1] != part.itemsize:  # MATLAB's order is quicker to turn in the cache
            part = np.ascontiguousarray(part.copy(order="K"))
        values = part if part.ndim == 3 else part.reshape(*part.shape[:2], -1)
        low, high = _ranges(values, data)
        scaled += int(np.count_nonzero(high - low != 255))
        grey = _scaled(values, low, high, source, start)
        if part.ndim == 4:
            grey = ((grey.reshape(part.shape) @ _BRIGHTNESS + 2**15) >> 16).astype(np.uint8)
        result, count = with_ink_high(grey, data.ink)
        inverted += count
        if pixels is images and result is not part:
            pixels = images.copy()
        if pixels is not images:
            pixels[start : start + step] = result
    changes = {
        "turned from colour to grey": len(images) * (images.ndim == 4),
        "scaled to 0..255": scaled,
        "have dark ink on a light ground, and are inverted": inverted,
    }
    notes += (f"  {count:,} in {source} {change}" for change, count in changes.items() if count)
    return pixels


def _ranges(images: Array, data: Data) -> tuple[Doubles, Doubles]:
    """Return the values that stand for 0 and for 255 in each picture."""
    low, high = (np.full(len(images), end, np.float64) for end in data.pixel_range or (0, 255))
    if data.pixel_range:
        return low, high
    top = images.max(axis=(1, 2))
    high[(top > 0) & (top <= _UCI_TOP)] = _UCI_TOP
    if images.dtype == np.uint8:
        high[top == 1] = 1
        return low, high
    # Judged on the bulk of the values, so that a stray one is reported and not obeyed.
    bottom = images.min(axis=(1, 2), keepdims=True)
    inked, above = (np.count_nonzero(images > v, axis=(1, 2)) for v in (bottom, 1 + _OVERSHOOT))
    is_unit = ((top != 0) | (bottom[:, 0, 0] != 0)) & (50 * above <= inked)
    high[is_unit] = 1
    low[is_unit & (bottom[:, 0, 0] < -_OVERSHOOT)] = -1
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
        raise NeedsSetting(f"{source.place(start + n)}: a pixel is {problem}")
    # Through float32, so that every format gives the same pixels.
    blank, factor = (x.astype(np.float32)[:, None, None] for x in (low, 255 / (high - low)))
    return np.rint((images.astype(np.float32) - blank) * factor).clip(0, 255).astype(np.uint8)


def with_ink_high(images: Pixels, ink: str) -> tuple[Pixels, int]:
    """Return the pictures as light on black, and how many were inverted. They may be `images`.

    `ink` is the setting data.ink. Applied to its own result, this changes nothing.
    """
    if ink == "as_is":
        return images, 0
    top = images.max(axis=(1, 2))
    in_doubt = _corners(images).any(axis=1) | ((top > 0) & (top < _FAINT)) | (ink == "low")
    if not in_doubt.any():
        return images, 0
    some = images[in_doubt]
    is_light = _on_light_ground(some) if ink == "auto" else np.full(len(some), ink == "low")
    some[is_light] = ~some[is_light]
    is_stretched = _stretch_contrast(some)
    if is_light.any() or is_stretched.any():
        images = images.copy()
        images[in_doubt] = some
    return images, int(np.count_nonzero(is_light))


def _on_light_ground(images: Pixels) -> Flags:
    """An even border is the ground. A picture with no clear ground is left as it is."""
    _, middle, _, is_even = _border_levels(images)
    is_light = images.max(axis=(1, 2)) - middle < middle - images.min(axis=(1, 2))
    if len(rest := images[~is_even]):
        (light_votes, is_clear), (dark_votes, _) = _dark_ground(~rest), _dark_ground(rest)
        is_light[~is_even] = is_clear & (light_votes > dark_votes)
    return is_light


def _stretch_contrast(images: Pixels) -> Flags:
    """Make a grey ground and its grain 0, and faint ink 255, in place. Return which changed."""
    low, _, high, is_even = _border_levels(images)
    low = np.where(is_even, low, images.min(axis=(1, 2)))  # an uneven border may be mostly ink
    is_grey, top = low > NEAR_BLANK, images.max(axis=(1, 2))
    if (unsure := is_grey & ~is_even).any():
        is_grey[unsure] = _dark_ground(images[unsure])[1]
    chosen = is_grey | (top < _FAINT)
    ground = (np.where(is_even, 2 * high - low, low) * is_grey)[chosen, None, None]
    contrast = top[chosen, None, None] - ground
    above = np.maximum(images[chosen] - ground, 0) * (contrast >= _LEAST_CONTRAST)
    images[chosen] = (255 * above + contrast.clip(0) // 2) // contrast.clip(1)
    return chosen


def _border_levels(images: Pixels) -> tuple[Array, Array, Array, Flags]:
    """Return the border's low, middle and high shade, and whether these are alike."""
    border = np.sort(_border(images).astype(np.int32), axis=1)
    fifth = border.shape[1] // 5
    low, high = border[:, fifth], border[:, -1 - fifth]
    middle = (border[:, border.shape[1] // 2] + border[:, border.shape[1] // 2 - 1]) // 2
    return low, middle, high, 4 * (high - low) <= np.maximum(np.ptp(images, axis=(1, 2)), 32)


def _dark_ground(images: Pixels) -> tuple[Array, Flags]:
    """Return votes for a dark ground, and whether much is dark, where ink reaches the border."""
    darkest = images.min(axis=(1, 2)) + np.ptp(images, axis=(1, 2)) // 16
    is_dark = images <= darkest[:, None, None]
    whole, border = is_dark.reshape(len(images), -1), _border(is_dark)
    shares = [np.count_nonzero(x, axis=1) / x.shape[1] for x in (whole, border, _corners(is_dark))]
    return shares[0] + shares[1] + 2 * shares[2], np.maximum(shares[0], shares[1]) > 0.25


def _border(images: Array) -> Array:
    return np.hstack([images[:, 0], images[:, -1], images[:, 1:-1, 0], images[:, 1:-1, -1]])


def _corners(images: Array) -> Array:
    return images[:, [0, 0, -1, -1], [0, -1, 0, -1]]
