import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from pipeline.base.errors import UserError
from pipeline.photos.decoding import MAX_PIXELS
from pipeline.reader.one_digit import digit_in
from tests.photographing import encoded
from tests.sketching import SEVEN, alike, extracted, png_claiming, read, read_grey, sketch


@pytest.mark.parametrize("format", ["PNG", "BMP", "GIF", "TIFF", "PPM", "WEBP"])
def test_grey_pictures_come_back_unchanged(format):
    grey = np.random.default_rng(0).integers(0, 256, (512, 37), np.uint8)
    assert np.array_equal(read(grey, format, lossless=True), grey)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "MPO", "BMP", "GIF", "TIFF", "PPM", "WEBP"])
def test_every_format_is_read_and_refused_when_cut_short(format):
    picture = sketch(SEVEN).convert("RGB")
    more = {"save_all": True, "append_images": [sketch(size=(8, 8))]} if format == "MPO" else {}
    data = encoded(picture, format, **more).getvalue()
    assert alike(digit_in(read_grey("whole", io.BytesIO(data))), extracted(picture))
    with pytest.raises((OSError, ValueError)):
        read_grey("half", io.BytesIO(data[: len(data) // 2]))


def test_other_formats_are_refused():
    with pytest.raises(Image.UnidentifiedImageError):
        read(sketch(SEVEN), "PCX")


@pytest.mark.parametrize("size", [(280, 300), (2600, 1300)])
def test_exif_rotation_is_applied(size):
    upright = sketch(SEVEN, size=size)
    exif = Image.Exif()
    exif[0x0112] = 6
    grey = read(upright.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)
    assert alike(digit_in(grey), extracted(upright))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_turned_as_pillow_turns_it(format, orientation):
    exif, grey = Image.Exif(), np.arange(96, dtype=np.uint8).reshape(8, 12)
    exif[0x0112] = orientation
    file = encoded(grey, format, exif=exif, lossless=True)
    expected = ImageOps.exif_transpose(Image.open(file)).convert("L")
    assert np.array_equal(read_grey("picture", file), expected)


def test_odd_exif_data_is_passed_over():
    upright = sketch(SEVEN)
    turned = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 4, b"300")
    tags = b"II*\0" + struct.pack("<IH", 8, 2) + turned + resolution_as_text + bytes(4)
    grey = read(upright.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=b"Exif\0\0" + tags)
    assert alike(digit_in(grey), extracted(upright))
    for format in "PNG", "JPEG", "WEBP":
        assert alike(digit_in(read(upright, format, exif=b"Exif\0\0no tags")), extracted(upright))


@pytest.mark.parametrize(
    ("format", "dtype", "white"),
    [
        ("PNG", "u2", 1023),
        ("TIFF", "u2", 4095),
        ("PNG", "u2", 65535),
        ("TIFF", ">u2", 65535),
        ("TIFF", "i4", 255),
        ("TIFF", "f4", 1),
    ],
)
def test_deep_pictures_are_scaled(format, dtype, white):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(
        read((grey * float(white) / 255 + 0.5 * (white > 255)).astype(dtype), format), grey
    )


@pytest.mark.parametrize(("mode", "format"), [("1", "PNG"), ("P", "PNG"), ("CMYK", "JPEG")])
def test_other_modes_are_read(mode, format):
    grey = read(sketch(SEVEN).convert(mode), format)
    assert np.array_equal(grey > 127, np.asarray(sketch(SEVEN)) > 127)


@pytest.mark.parametrize(
    ("paper", "pen"),
    [
        ("white", "yellow"),
        ("white", "lightblue"),
        ("yellow", "black"),
        ("darkgreen", "white"),
        ("#008200", "red"),  # equally bright
        ("#00000000", "black"),
        ("#00000000", "white"),
        ("#ffffff00", "white"),
        ("#ffffff00", "#0000ff60"),
    ],
)
def test_ink_of_any_colour_shows(paper, pen):
    picture = sketch(SEVEN, mode="RGBA", paper=paper, pen=pen)
    assert np.ptp(read(picture)) > 40
    assert alike(extracted(picture), extracted(sketch(SEVEN)))


@pytest.mark.parametrize(("paper", "pen"), [("white", "black"), ("black", "white")])
def test_a_transparent_margin_becomes_paper(paper, pen):
    sheet = sketch(SEVEN, mode="RGBA", paper=paper, pen=pen)
    grey = read(sheet.crop((-60, -60, 340, 340)))
    assert np.array_equal(grey, np.pad(read(sheet), 60, "edge"))


@pytest.mark.parametrize("height", [MAX_PIXELS // 20_000 + 1, 2_000_000])
def test_too_many_pixels_are_refused_from_the_header(height):
    usual = Image.MAX_IMAGE_PIXELS
    with pytest.raises(UserError, match=r"huge\.png .* limit of 400 megapixels; crop"):
        read_grey("huge.png", png_claiming(20_000, height))
    assert usual == Image.MAX_IMAGE_PIXELS


@pytest.mark.filterwarnings("error")
def test_pillows_lower_limit_does_not_apply(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read(sketch(SEVEN), "TIFF").shape == (280, 280)
