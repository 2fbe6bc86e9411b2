"""NumPy's file of one array."""

import math
from collections.abc import Iterator
from typing import IO, BinaryIO

from numpy.lib import format as npy

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, NamedArray
from pipeline.datasets.limits import check_size
from pipeline.datasets.sources import seekable


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    yield NamedArray(name, "", read_array(name, seekable(name, file)))


def read_array(name: str, file: IO[bytes]) -> Array:
    """The header is checked first, because NumPy allocates whatever it claims."""
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, kind = read_header(file)
    check_size(name, math.prod(shape) * kind.itemsize)
    if kind.hasobject:
        raise UserError(
            f"{name} holds pickled objects, which could run code and are never read; "
            "save it again after .astype('uint8')"
        )
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
