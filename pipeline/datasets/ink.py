"""Telling ink from ground in a cut-out digit. Each picture is judged alone."""

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.datasets.arrays import Array
from pipeline.photos.measures import NEAR_BLANK, Flags

_FAINT = 100  # ink under this is brought up to 255
_LEAST_CONTRAST = 16  # anything fainter on paper is its grain


def with_ink_high(images: Pixels, ink: str) -> tuple[Pixels, int]:
    """Light on black, and how many were inverted. It is `images` itself if none changes.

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
    is_levelled = _level(some)
    if is_light.any() or is_levelled.any():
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


def _level(images: Pixels) -> Flags:
    """In place, a grey ground and its grain become 0, and faint ink 255. It says where."""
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
    """The border's low, middle and high shade, and whether these are alike."""
    border = np.sort(_border(images).astype(np.int32), axis=1)
    fifth = border.shape[1] // 5
    low, high = border[:, fifth], border[:, -1 - fifth]
    middle = (border[:, border.shape[1] // 2] + border[:, border.shape[1] // 2 - 1]) // 2
    return low, middle, high, 4 * (high - low) <= np.maximum(np.ptp(images, axis=(1, 2)), 32)


def _dark_ground(images: Pixels) -> tuple[Array, Flags]:
    """For digits that reach the border: votes for a dark ground, and whether much is dark."""
    darkest = images.min(axis=(1, 2)) + np.ptp(images, axis=(1, 2)) // 16
    is_dark = images <= darkest[:, None, None]
    whole, border = is_dark.reshape(len(images), -1), _border(is_dark)
    shares = [np.count_nonzero(x, axis=1) / x.shape[1] for x in (whole, border, _corners(is_dark))]
    return shares[0] + shares[1] + 2 * shares[2], np.maximum(shares[0], shares[1]) > 0.25


def _border(images: Array) -> Array:
    return np.hstack([images[:, 0], images[:, -1], images[:, 1:-1, 0], images[:, 1:-1, -1]])


def _corners(images: Array) -> Array:
    return images[:, [0, 0, -1, -1], [0, -1, 0, -1]]
