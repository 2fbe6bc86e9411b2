"""What a user should see of the converted digits: their counts, and a picture of examples."""

import struct
import zlib

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits, class_name
from pipeline.datasets.splitting import occur_in
from pipeline.terminal.tables import aligned

_CLASSES_PER_TABLE = 10
_EXAMPLES, _CELL, _MOST_ROWS, _LONGEST_NAME = 12, 56, 100, 16
_GAP, _GAP_GREY, _DOT = 2, 90, 3
_LETTER_WIDTH, _LETTER_HEIGHT = 6, 11  # in Pillow's bitmap font, which is the same everywhere


def summary(parts: dict[str, Digits], names: tuple[str, ...]) -> str:
    classes = max(int(digits.labels.max(initial=0)) for digits in parts.values()) + 1
    counts = {
        name: np.bincount(digits.labels, minlength=classes)
        for name, digits in parts.items()
        if len(digits.labels) or name != "own_test"
    }
    tables = []
    for start in range(0, classes, _CLASSES_PER_TABLE):
        shown = range(start, min(start + _CLASSES_PER_TABLE, classes))
        rows = [[name, row.sum(), *row[shown]] for name, row in counts.items()]
        tables.append(aligned([["class", "all", *(class_name(names, n) for n in shown)], *rows]))
    test, train, validation = (parts[name].images for name in ("test", "train", "validation"))
    seen = np.count_nonzero(occur_in(test, train, validation))
    warning = "; they flatter the test accuracy" if seen else ""
    return "\n".join([*tables, f"{seen:,} test images also occur in the training data{warning}"])


def example_sheet(digits: Digits, names: tuple[str, ...] = ()) -> bytes:
    """Return a PNG file with a row for each class, and its name at the left."""
    from PIL import Image, ImageDraw, ImageFont  # late, because only this needs Pillow

    classes = np.unique(digits.labels)[:_MOST_ROWS].tolist()
    texts = [class_name(names, label)[:_LONGEST_NAME] for label in classes]
    font, width = ImageFont.load_default_imagefont(), (max(map(len, texts)) + 2) * _LETTER_WIDTH
    pitch, margin = _CELL + _GAP, width * _DOT
    sheet = np.full((len(classes) * pitch, margin + _EXAMPLES * pitch), _GAP_GREY, np.uint8)
    nearest = (2 * np.arange(_CELL) + 1) * digits.images.shape[1] // (2 * _CELL)
    for row, (label, text) in enumerate(zip(classes, texts, strict=True)):
        strip, tag = sheet[row * pitch :][:_CELL], Image.new("L", (width, _CELL // _DOT + 1), 255)
        text, top = text.encode("latin-1", "replace").decode("latin-1"), tag.height - _LETTER_HEIGHT
        ImageDraw.Draw(tag).text((_LETTER_WIDTH, top // 2), text, 0, font)
        strip[:, :margin] = np.asarray(tag).repeat(_DOT, axis=0).repeat(_DOT, axis=1)[:_CELL]
        for column, n in enumerate(np.flatnonzero(digits.labels == label)[:_EXAMPLES]):
            left = margin + column * pitch
            strip[:, left : left + _CELL] = digits.images[n][np.ix_(nearest, nearest)]
    return _png(sheet)


def _png(grey: Pixels) -> bytes:
    """Write it uncompressed, because DVC tracks the file and zlib's output varies by build."""

    def chunk(kind: bytes, content: bytes) -> bytes:
        length, check = struct.pack(">I", len(content)), zlib.crc32(kind + content)
        return length + kind + content + struct.pack(">I", check)

    rows = [b"\0" + row.tobytes() for row in grey]
    blocks = b"".join(struct.pack("<BHH", 0, len(row), len(row) ^ 0xFFFF) + row for row in rows)
    end = b"\x01\0\0\xff\xff" + struct.pack(">I", zlib.adler32(b"".join(rows)))
    header = struct.pack(">IIBBBBB", grey.shape[1], len(grey), 8, 0, 0, 0, 0)
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", b"\x78\x01" + blocks + end), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)
