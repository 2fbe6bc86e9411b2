import hashlib
import os
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from pipeline.network.prediction import classify
from pipeline.photos.masks import box_of, fitted, stroke_width
from pipeline.photos.measures import SeveralDigits
from pipeline.reader.one_digit import digit_in
from pipeline.settings.schema import Model, Train
from pipeline.training.training import Training
from tests.photographing import DRAWINGS, SCENES, drawing, photograph
from tests.project import ROOT
from tests.sketching import SEVEN, alike, extracted, read, sketch


@pytest.fixture(scope="module")
def network(mnist):
    train = Train(epochs=4, batch_size=32, momentum=0.9)
    return Training(mnist.take(slice(10_000)), None, Model(hidden=(100,)), train, 0).run()


@pytest.fixture(scope="module")
def digits(mnist, network):
    """Twenty that the network reads even when they are shifted or thinned."""
    images, labels = mnist.take(slice(10_000, 10_200))
    variants = [np.roll(images, 1, 1), np.roll(images, -1, 2), (images > 220) * np.uint8(255)]
    clear = np.all([classify(network, variant) == labels for variant in variants], axis=0)
    chosen = np.concatenate([np.flatnonzero(clear & (labels == n))[:2] for n in range(10)])
    return images[chosen], labels[chosen]


def mistakes(network, pictures, labels):
    return (classify(network, np.stack([digit_in(p) for p in pictures])) != labels).sum()


@pytest.mark.parametrize("scene", SCENES)
def test_photographs_are_read(network, digits, scene):
    rng = np.random.default_rng(0)
    images, labels = digits
    photos = [read(photograph(image, rng, **SCENES[scene]), "JPEG") for image in images[::2]]
    assert mistakes(network, photos, labels[::2]) <= 1


@pytest.mark.parametrize("kind", DRAWINGS)
def test_drawings_are_read(network, digits, kind):
    rng = np.random.default_rng(0)
    images, labels = digits
    assert mistakes(network, [DRAWINGS[kind](image, rng) for image in images], labels) <= 2


def test_a_small_digit_survives_twelve_megapixels(digits):
    digit = drawing(digits[0][6], 110, pen=5)
    photo = np.full((3000, 4000), 210, np.uint8)
    photo[900 : 900 + digit.shape[0], 2500 : 2500 + digit.shape[1]] = 50 + digit // 8 * 5
    grey = read(Image.fromarray(photo).convert("RGB"), "JPEG")
    assert grey.shape == (750, 1000)
    assert alike(digit_in(grey), digit_in(np.pad(digit, 30, constant_values=255)))


def test_mnist_passes_through_in_either_polarity(mnist):
    for image in mnist.images[:300]:
        assert np.array_equal(digit_in(image), image)
        assert np.array_equal(digit_in(~image), image)


@pytest.mark.parametrize("side", [28, 112])
def test_enlarged_and_compressed_mnist_loses_little(network, mnist, side):
    images, labels = mnist.take(slice(20_000, 20_100))
    pictures = [read(Image.fromarray(image).resize((side, side)), "JPEG") for image in images]
    assert mistakes(network, pictures, labels) <= (classify(network, images) != labels).sum() + 3


@pytest.mark.parametrize("side", [16, 28, 56])
@pytest.mark.parametrize("width", [2, 12, 44])
def test_the_result_has_the_size_centre_and_stroke_of_mnist(side, width):
    digit = digit_in(read(sketch(SEVEN, width=width)), side)
    assert (digit.shape, digit.dtype) == ((side, side), np.uint8)
    assert digit.any(axis=1).sum() == round(side * 20 / 28)
    assert np.allclose(ndimage.center_of_mass(digit), side / 2, atol=0.5)
    assert 1.8 < stroke_width(digit > 127) * 28 / side < 3.6


@pytest.mark.parametrize("stroke", [[(140, 50), (140, 230)], SEVEN], ids=["1", "7"])
@pytest.mark.parametrize(
    "lines",
    [
        [[(0, y), (280, y)] for y in range(20, 280, 40)],  # one runs along the bar of the 7
        [[(0, n), (280, n)] for n in range(10, 280, 35)]
        + [[(n, 0), (n, 280)] for n in range(10, 280, 35)],
        [[(50, 30), (230, 30), (230, 250), (50, 250), (50, 30)]],
        [[(1, 0), (1, 278), (280, 278)]],
    ],
    ids=["ruled", "squared", "box", "edge of a box"],
)
def test_lines_go_and_straight_strokes_stay(stroke, lines):
    digit = np.asarray(sketch(stroke, width=6))
    paper = np.asarray(sketch(*lines, pen=130, width=2))
    assert alike(digit_in(np.minimum(digit, paper)), digit_in(digit))


def test_a_bar_along_the_border_of_a_pad_stays():
    against = [(x, y - 56) for x, y in SEVEN]
    assert alike(extracted(sketch(against)), extracted(sketch(SEVEN)))


def test_a_bold_zero_is_not_taken_for_its_hole():
    picture = sketch(size=(90, 120))
    ImageDraw.Draw(picture).ellipse((20, 20, 70, 100), outline=0, width=20)
    digit = extracted(picture)
    assert digit[14, 14] == 0 and digit[14, 10] == digit[14, 18] == 255


def test_a_one_may_reach_from_border_to_border():
    assert alike(*(extracted(sketch([(140, y), (140, 280 - y)])) for y in (0, 40)))


def test_a_one_that_runs_out_of_its_cut_out_is_found():
    digit = extracted(sketch([(70, 150), (60, 280)]))
    assert (digit.any(axis=1).sum(), digit.any(axis=0).sum() < 7) == (20, True)


def test_a_loose_bar_belongs_to_the_digit_and_a_far_mark_does_not():
    five = [(100, 80), (100, 130), (160, 140), (160, 200), (95, 210)]
    whole = extracted(sketch(five, [(118, 70), (190, 66)]))
    assert not alike(whole, extracted(sketch(five)))
    assert np.array_equal(
        whole, extracted(sketch(five, [(118, 70), (190, 66)], [(15, 250), (30, 270)]))
    )


@pytest.mark.parametrize("scene", ["plain", "shadow", "noisy", "ruled", "darkly squared", "boxed"])
def test_empty_paper_holds_no_digit(scene):
    rng = np.random.default_rng(0)
    for quality in 40, 60, 75, 95:
        photo = photograph(None, rng, **SCENES[scene])
        assert digit_in(read(photo, "JPEG", quality=quality)) is None


@pytest.mark.parametrize("shape", [(1, 1), (28, 28), (280, 280), (1, 900), (900, 1)])
@pytest.mark.parametrize("shade", [0, 128, 255])
def test_a_flat_picture_holds_no_digit(shape, shade):
    assert extracted(np.full(shape, shade, np.uint8)) is None


@pytest.mark.parametrize("side", [16, 28, 150, 500])
@pytest.mark.parametrize("spread", [3, 10, 25])
def test_noise_holds_no_digit(side, spread):
    noise = np.random.default_rng(0).normal(140, spread, (side, side))
    assert digit_in(noise.clip(0, 255).astype(np.uint8)) is None


def test_specks_alone_are_no_digit():
    picture = sketch()
    for radius, y in enumerate(range(40, 280, 40), 1):
        ImageDraw.Draw(picture).circle((y * 7 % 250 + 15, y), radius, 0)
    assert extracted(picture) is None


@pytest.mark.parametrize("scene", [{"specks": 40}, SCENES["table edge"]])
def test_dirt_and_wood_grain_are_no_digit(scene):
    rng = np.random.default_rng(0)
    assert all(digit_in(read(photograph(None, rng, **scene))) is None for _ in range(20))


def test_soft_bold_digits_that_fill_a_tiny_picture(network, digits):
    images, labels = digits
    assert (
        mistakes(network, [~fitted(image[box_of(image > 0)], 16) for image in images], labels) <= 2
    )


def test_a_transparent_picture_holds_no_digit():
    picture = sketch(SEVEN)
    picture.putalpha(0)
    assert extracted(picture) is None


def test_any_picture_gives_a_digit_or_none():
    rng = np.random.default_rng(0)
    for _ in range(100):
        shape = rng.choice([1, 2, 3, 6, 7, 28, 50, 130], 2)
        grey = ndimage.uniform_filter(rng.integers(0, 256, shape, np.uint8), rng.integers(1, 9))
        with suppress(SeveralDigits):
            digit = digit_in(
                (grey > rng.integers(90, 170)) * np.uint8(255) if rng.integers(2) else grey
            )
            assert digit is None or (digit.shape == (28, 28) and digit.any())


@pytest.mark.parametrize("shape", [(8, 500_000), (500_000, 8)])
def test_extreme_shapes_take_little_memory(shape):
    grey = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    tracemalloc.start()
    try:
        assert digit_in(grey) is None
        assert tracemalloc.get_traced_memory()[1] < 4 * grey.size
    finally:
        tracemalloc.stop()


def test_the_bits_are_the_same_without_simd(digits, tmp_path):
    rng = np.random.default_rng(0)
    scenes = ["pencil", "squared", "chalk", "dark surround", "dim and coarse"]
    photos = [photograph(digits[0][6], rng, **SCENES[scene]) for scene in scenes]
    np.savez(tmp_path / "photos.npz", *photos)
    code = (
        "import sys, hashlib, numpy as np; from pipeline.reader.one_digit import digit_in;"
        "digits = np.stack([digit_in(photo) for photo in np.load(sys.argv[1]).values()]);"
        "print(hashlib.sha256(digits).hexdigest())"
    )
    features = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    output = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "photos.npz"],
        cwd=ROOT,
        env=os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(features)},
        text=True,
    )
    here = hashlib.sha256(np.stack([digit_in(photo) for photo in photos])).hexdigest()
    assert output.split() == [here]
