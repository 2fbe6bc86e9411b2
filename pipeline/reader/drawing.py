"""Pictures for people: a reading with its boxes, and a digit cut out."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pipeline.base.arrays import Pixels
from pipeline.photos.decoding import Picture, png
from pipeline.photos.marks import Mark
from pipeline.photos.masks import fitted
from pipeline.reader.reading import Found

_BLUE, _ORANGE = "#0060b0", "#d04a00"
_LEAST_SIDE = 900
_CUT_OUT_SIZE = 80


def with_boxes(picture: Picture, digits: Sequence[Found]) -> bytes:
    """As PNG. Each digit is written over its box, in orange and with a `?` where it is unsure."""
    grey = fitted(picture.grey, max(_LEAST_SIDE, *picture.grey.shape))
    scale = grey.shape[1] / picture.size[0]
    heights = [(found.box[3] - found.box[1]) * scale for found in digits]
    size = int(np.clip(np.median(heights or [0]) / 2, 12, 40))
    canvas = Image.fromarray(np.pad(grey, [(size + 4, 0), (0, 0)], constant_values=255))
    canvas = canvas.convert("RGB")
    pen = ImageDraw.Draw(canvas)
    for found in digits:
        left, top, right, bottom = np.multiply(found.box, scale) + (-1, size + 3, 1, size + 5)
        colour, label = (_BLUE, "") if found.is_sure else (_ORANGE, "?")
        pen.rectangle((left, top, right, bottom), outline=colour, width=1 + size // 20)
        pen.text(
            (max(left, 0), top - 2), f"{found.digit}{label}", colour, anchor="ls", font_size=size,
            stroke_width=2, stroke_fill="white",
        )  # fmt: skip
    return png(canvas)


def cut_out(mark: Mark) -> Pixels:
    """Its strokes alone, dark on white, at one size and with a margin."""
    return ~np.pad(fitted(mark.ink, _CUT_OUT_SIZE), _CUT_OUT_SIZE // 5)
