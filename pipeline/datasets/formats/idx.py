"""IDX, the format of the original MNIST files."""

import math
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.limits import check_size

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    zero, kind, dimensions = struct.unpack(">HBB", file.read(4))
    if zero or kind not in _TYPES or not 1 <= dimensions <= 4:
        raise ValueError("it does not start as an IDX file does")
    shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
    size = math.prod(shape) * np.dtype(_TYPES[kind]).itemsize
    check_size(name, size)
    content = bytearray()  # grown as it is read, because the header may overstate the size
    while len(content) <= size and (block := file.read(2**20)):
        content += block
    if len(content) != size:
        raise ValueError(f"its header promises {size:,} bytes, and {len(content):,} follow")
    yield NamedArray(name, "", np.frombuffer(content, _TYPES[kind]).reshape(shape))
