"""MATLAB files: version 5 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import scipy.sparse

from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.limits import check_size
from pipeline.datasets.sources import seekable

_COMPRESSED_VARIABLE = 15
_MOST_CELLS = 100


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    file = seekable(name, file)
    version, _ = scipy.io.matlab.matfile_version(file)
    if version == 2:
        from pipeline.datasets.formats import hdf5  # late, because h5py is seldom needed

        yield from hdf5.read(name, file, from_matlab=True)
        return
    if version == 1:
        _check_unpacked_size(name, file)
    for variable, value in scipy.io.loadmat(file, simplify_cells=True).items():
        if not variable.startswith("__"):
            yield from _arrays_in(name, variable, value)


def _arrays_in(name: str, variable: str, value: Any) -> Iterator[NamedArray]:
    if scipy.sparse.issparse(value):
        check_size(name, value.shape[0] * value.shape[1] * value.dtype.itemsize)
        value = value.toarray()
    if isinstance(value, dict):
        for field, inside in value.items():
            yield from _arrays_in(name, f"{variable}.{field}", inside)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield NamedArray(name, variable, value)
    elif isinstance(value, list | np.ndarray) and len(value) <= _MOST_CELLS:
        for number, inside in enumerate(value, 1):
            yield from _arrays_in(name, f"{variable}{{{number}}}", inside)


def _check_unpacked_size(name: str, file: BinaryIO) -> None:
    """Add up the sizes that the variables state. SciPy's `whosmat` does not see into structs."""
    packed_size, size = file.seek(0, os.SEEK_END), 0
    file.seek(126)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    while len(head := file.read(tag.size)) == tag.size:
        kind, length = tag.unpack(head)
        end = file.tell() + length
        if end > packed_size:
            raise ValueError("a variable runs past the end of the file")
        if kind == _COMPRESSED_VARIABLE:
            _, length = tag.unpack(zlib.decompressobj().decompress(file.read(4096), tag.size))
        size += length
        file.seek(end)
    check_size(name, size, packed_size)
    file.seek(0)
