"""Simple drawings, and ways to read and compare them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageDraw

from pipeline.photos.decoding import pages
from pipeline.reader.one_digit import digit_in
from tests.photographing import encoded

SEVEN = [(90, 60), (190, 60), (130, 220)]


def read_grey(name, file):
    return next(pages(name, file)).grey


def read(picture, format="PNG", **options):
    return read_grey("picture", encoded(picture, format, **options))


def sketch(*strokes, mode="L", paper=255, pen=0, width=10, size=(280, 280)):
    picture = Image.new(mode, size, paper)
    for points in strokes:
        ImageDraw.Draw(picture).line(points, pen, width, "curve")
    return picture


def extracted(picture):
    return digit_in(read(picture))


def alike(a, b):
    a, b = a.astype(float), b.astype(float)
    return (a * b).sum() > 0.85 * np.sqrt((a * a).sum() * (b * b).sum())


def png_claiming(width, height):
    data = bytearray(encoded(Image.new("L", (1, 1))).getvalue())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return io.BytesIO(data)
