"""A picture of examples: a row for each class, with its label at the left."""

import struct
import zlib

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits

_EXAMPLES, _CELL, _MOST_ROWS = 12, 56, 100
_GAP, _GAP_GREY, _DOT = 2, 90, 6
_FONT = """
### .#. ### ### #.# ### ### ### ### ###
#.# ##. ..# ..# #.# #.. #.. ..# #.# #.#
#.# .#. ### ### ### ### ### ..# ### ###
#.# .#. #.. ..# ..# ..# #.# ..# #.# ..#
### ### ### ### ..# ### ### ..# ### ###
"""


def example_sheet(digits: Digits) -> bytes:
    classes = np.unique(digits.labels)[:_MOST_ROWS].tolist()
    pitch, margin = _CELL + _GAP, (4 * len(str(classes[-1])) + 5) * _DOT
    sheet = np.full((len(classes) * pitch, margin + _EXAMPLES * pitch), _GAP_GREY, np.uint8)
    nearest = (2 * np.arange(_CELL) + 1) * digits.images.shape[1] // (2 * _CELL)
    for row, label in enumerate(classes):
        strip = sheet[row * pitch :][:_CELL]
        strip[:, :margin] = 255
        text = _printed(label)
        strip[(_CELL - len(text)) // 2 :, 3 * _DOT :][: len(text), : text.shape[1]] = text
        for column, n in enumerate(np.flatnonzero(digits.labels == label)[:_EXAMPLES]):
            strip[:, margin + column * pitch :][:, :_CELL] = digits.images[n][
                np.ix_(nearest, nearest)
            ]
    return _png(sheet)


def _printed(number: int) -> Pixels:
    rows = [line.split() for line in _FONT.strip().splitlines()]
    dots = [
        [mark != "#" for digit in str(number) for mark in row[int(digit)] + "."] for row in rows
    ]
    return (np.array(dots, np.uint8) * 255).repeat(_DOT, axis=0).repeat(_DOT, axis=1)


def _png(grey: Pixels) -> bytes:
    """Uncompressed, and written here: DVC tracks the file, and zlib's output varies by build."""

    def chunk(kind: bytes, content: bytes) -> bytes:
        return (
            struct.pack(">I", len(content))
            + kind
            + content
            + struct.pack(">I", zlib.crc32(kind + content))
        )

    rows = [b"\0" + row.tobytes() for row in grey]
    blocks = b"".join(struct.pack("<BHH", 0, len(row), len(row) ^ 0xFFFF) + row for row in rows)
    stream = (
        b"\x78\x01" + blocks + b"\x01\0\0\xff\xff" + struct.pack(">I", zlib.adler32(b"".join(rows)))
    )
    header = struct.pack(">IIBBBBB", grey.shape[1], len(grey), 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", stream) + chunk(b"IEND", b"")
    )
