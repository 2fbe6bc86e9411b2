"""NumPy's file of one array, and its zip file of several."""

import math
import zipfile
from collections.abc import Iterator
from typing import IO, BinaryIO

from numpy.lib import format as npy

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, NamedArray
from pipeline.datasets.formats.sources import check_zip, seekable
from pipeline.datasets.limits import check_size


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    if not file.peek(2).startswith(b"PK"):  # type: ignore[attr-defined]
        yield NamedArray(name, "", _array(name, seekable(name, file)))
        return
    with zipfile.ZipFile(seekable(name, file)) as archive:
        check_zip(name, archive)
        for member in archive.namelist():
            variable = member.removesuffix(".npy")
            yield NamedArray(name, variable, _array(f"{name}:{variable}", archive.open(member)))


def _array(name: str, file: IO[bytes]) -> Array:
    """The header is checked first, because NumPy allocates whatever it claims."""
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, kind = read_header(file)
    check_size(name, math.prod(shape) * kind.itemsize)
    if kind.hasobject:
        raise UserError(
            f"{name} holds pickled objects, which could run code and are never read; "
            "save it again after .astype('uint8'), or .astype(str) for words"
        )
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
