import numpy as np
import pytest
import scipy.ndimage

from pipeline.images.augmentation import with_rotations
from pipeline.images.features import features
from pipeline.images.moments import normalised
from pipeline.images.stacks import DEPTH
from pipeline.images.warping import Warps, patterns_for, random_weights
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Warp


def moments(images):
    """The centre (y, x) and covariance of each image's ink."""
    places = np.indices(images.shape[1:]).reshape(2, -1)
    centres = [scipy.ndimage.center_of_mass(image) for image in images]
    return np.array(centres), np.array([np.cov(places, aweights=i.ravel(), ddof=0) for i in images])


@pytest.mark.parametrize("side", [4, 9, 28, 50])
def test_rotation_is_within_a_grey_level_of_scipy(side):
    images = np.random.default_rng(side).integers(0, 256, (5, side, side), np.uint8)
    angles = [10, -10, 0.5, 33.3, 45, 90, 180, -270, 360]
    expected = [
        scipy.ndimage.rotate(image.astype(float), angle, order=1, reshape=False)
        for image in images
        for angle in [0, *angles]
    ]
    assert np.abs(with_rotations(images, angles) - expected).max() < 0.51


def test_every_image_of_a_large_set_is_rotated(mnist):
    images = mnist.images[:2500]
    assert np.array_equal(with_rotations(images, [90])[1::2], np.rot90(images, axes=(1, 2)))
    assert np.array_equal(with_rotations(images, []), images)


def test_deskewing_is_the_shear_that_the_moments_call_for(mnist):
    images = mnist.images[:50]
    for image, actual, centre, spread in zip(
        images, normalised(images, deskew=True, rescale=False), *moments(images), strict=True
    ):
        shear = np.array([[1, 0], [spread[0, 1] / spread[0, 0], 1]])
        offset = centre - shear @ [13.5, 13.5]
        expected = scipy.ndimage.affine_transform(image.astype(float), shear, offset, order=1)
        assert np.abs(actual - expected).max() < 0.51


def test_deskewing_spares_a_blank_and_a_flat_stroke():
    images = np.zeros((2, 9, 9), np.uint8)
    images[1, 4, 2:7] = 200
    assert np.array_equal(normalised(images, deskew=True, rescale=False), images)


@pytest.mark.parametrize("deskew", [False, True])
def test_rescaling_gives_one_size_and_the_root_of_the_aspect_ratio(mnist, deskew):
    images = np.pad(mnist.images[:50], ((0, 0), (3, 25), (20, 8)))
    images[:10] = images[:10].transpose(0, 2, 1)
    before = np.sqrt(moments(normalised(images, deskew, False))[1].diagonal(0, 1, 2))
    centres, spreads = moments(normalised(images, deskew, rescale=True))
    wanted = 12 * np.sqrt(before / before.max(axis=1, keepdims=True))
    assert np.median(np.abs(np.sqrt(spreads.diagonal(0, 1, 2)) / wanted - 1)) < 0.01
    assert np.median(np.abs(centres - 27.5)) < 0.05
    assert not normalised(images * 0, deskew, rescale=True).any()


def directions_in_float64(image):
    """Each gradient is solved for its parts along the two directions that it lies between."""
    side, image = len(image), image.astype(float)
    gy, gx = (scipy.ndimage.sobel(image, axis, mode="constant") for axis in (0, 1))
    angle, length = np.arctan2(gy, gx), np.hypot(gy, gx)
    away = np.abs((angle[..., None] - np.arange(8) * np.pi / 4 + np.pi) % (2 * np.pi) - np.pi)
    planes = length[..., None] * np.sin((np.pi / 4 - away).clip(0)) / np.sin(np.pi / 4)
    points, reach = (side - 1) / 2 + np.arange(-3, 4) * 0.9 * side / 7, max(1, 0.99 * side / 7)
    bell = (1 - ((np.arange(side) - points[:, None]) / reach) ** 2).clip(0) ** 2 * 15 / 16 / reach
    blurred = np.einsum("iy,jx,yxd->ijd", bell, bell, planes) * side / 28
    return (14 * np.sqrt(blurred) - 16).clip(0, 255).ravel()


@pytest.mark.parametrize(("side", "count"), [(4, 3), (7, 1), (16, 33), (28, 300), (75, 17)])
def test_stroke_directions(side, count):
    rng = np.random.default_rng(side)
    noise = scipy.ndimage.gaussian_filter(rng.normal(size=(count, side, side)), (0, 1.5, 1.5))
    images = (noise * 1500).clip(0, 255).astype(np.uint8)
    below = [directions_in_float64(image) for image in images] - features(images, "directions")
    assert -0.01 < below.min() <= below.max() < 1.01  # features are rounded down


def warped(images, warp, stream):
    return features(images, "pixels", Warps(warp, stream, *images.shape[:2])).reshape(images.shape)


def test_a_warp_samples_where_its_weights_say(mnist):
    images, warp = mnist.images[:1100], Warp(20, 0.1, 0.1, 2, 1.5)
    patterns = patterns_for(warp, 28)
    weights = random_weights(warp, Stream(0, "warp"), -(-1100 // DEPTH), len(patterns))
    for n, actual in list(enumerate(warped(images, warp, Stream(0, "warp"))))[::23]:
        places = 13.5 + weights[n // DEPTH] @ patterns
        expected = scipy.ndimage.map_coordinates(images[n].astype(float), places, order=1)
        assert np.abs(actual.ravel() - expected).max() < 0.51


def test_no_warp_changes_nothing(mnist):
    assert np.array_equal(warped(mnist.images[:20], Warp(), Stream(0, "warp")), mnist.images[:20])


def warped_bars(warp):
    images = np.zeros((400 * DEPTH, 41, 41), np.uint8)
    images[:, 10:31, 19:22] = 255
    return moments(warped(images, warp, Stream(0, "warp"))[::DEPTH])


def test_each_warp_spans_the_range_that_its_setting_states():
    def span(values):
        return pytest.approx((values.min(), values.max()), rel=0.05)

    centres, _ = warped_bars(Warp(shift=3))
    assert span(centres - 20) == (-3, 3)
    _, spread = warped_bars(Warp(rotation=20))
    angles = np.arctan2(2 * spread[:, 0, 1], spread[:, 0, 0] - spread[:, 1, 1]) / 2
    assert span(np.degrees(angles)) == (-20, 20)
    _, spread = warped_bars(Warp(shear=0.3))
    assert span(spread[:, 0, 1] / spread[:, 0, 0]) == (-0.3, 0.3)
    _, spread = warped_bars(Warp(scale=0.2))
    assert span(np.sqrt(np.var(np.arange(21)) / spread[:, 0, 0])) == (0.8, 1.2)


def test_an_elastic_warp_is_smooth_and_as_large_as_its_setting():
    ramps = np.tile(np.arange(28, dtype=np.uint8) * 9, (500, 28, 1))
    moved = (warped(ramps, Warp(elastic=1), Stream(0, "warp")) / 9 - ramps / 9)[:, 5:-5, 5:-5]
    assert moved.std() == pytest.approx(1, rel=0.06)
    assert 0.05 < np.diff(moved, axis=1).std() < 0.2
