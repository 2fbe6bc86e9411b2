"""MATLAB files: version 5 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import os
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import scipy.sparse

from pipeline.datasets.arrays import UNLABELLED, Array, NamedArray, Unread
from pipeline.datasets.formats.sources import Source, seekable
from pipeline.datasets.limits import check_size, is_square

OBJECT = (
    "is a MATLAB object, such as a categorical array or a table, and is not read; "
    "make it plain with `cellstr` or `table2array`, and save it again"
)
_COMPRESSED_VARIABLE = 15
_MOST_CELLS = 100


def read(name: str, file: BinaryIO) -> Iterator[NamedArray | Unread]:
    file = seekable(name, file)
    version, _ = scipy.io.matlab.matfile_version(file)
    if version == 2:
        from pipeline.datasets.formats import hdf5  # late, because h5py is seldom needed

        yield from hdf5.read(name, file, from_matlab=True)
        return
    if version == 1:
        _check_unpacked_size(name, file)
    # SciPy finds no name for an object, and warns when there are two.
    with warnings.catch_warnings(action="ignore", category=scipy.io.matlab.MatReadWarning):
        variables = scipy.io.loadmat(file, simplify_cells=True)
    for variable, value in variables.items():
        if not variable.startswith("__"):
            yield from _arrays_in(name, variable, value)


def _arrays_in(name: str, variable: str, value: Any) -> Iterator[NamedArray | Unread]:
    if scipy.sparse.issparse(value):
        check_size(name, value.shape[0] * value.shape[1] * value.dtype.itemsize)
        value = value.toarray()
    if isinstance(value, scipy.io.matlab.MatlabOpaque):
        yield Unread(
            f"{name}:{variable}" if variable != "None" else f"a variable in {name}", OBJECT
        )
    elif isinstance(value, dict):
        for field, inside in value.items():
            yield from _arrays_in(name, f"{variable}.{field}", inside)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield NamedArray(name, variable, value)
    elif isinstance(value, list | np.ndarray):
        cells = list(value.ravel("F")) if isinstance(value, np.ndarray) else value
        if all(map(np.isscalar, cells)):
            yield NamedArray(name, variable, np.array(cells))
        elif _are_pictures(cells):
            yield _pictures(
                name, variable, [cell.reshape(len(cell), -1, *cell.shape[2:]) for cell in cells]
            )
        elif len(cells) > _MOST_CELLS:
            yield Unread(f"{name}:{variable}", "has many cells, and not a picture or label in each")
        else:
            for number, inside in enumerate(cells, 1):
                yield from _arrays_in(name, f"{variable}{{{number}}}", inside)


def _are_pictures(cells: list[Any]) -> bool:
    """Tell cells that each hold one picture from cells that each hold many, as rows or columns."""
    if not all(isinstance(c, np.ndarray) and c.size and c.dtype.kind in "biuf" for c in cells):
        return False
    shapes = [cell.shape for cell in cells if cell.ndim > 1]  # a 1 may be one pixel wide
    if 2 * len(shapes) < len(cells) or any(shape[2:] not in ((), (3,)) for shape in shapes):
        return False
    shared = [sides[0] for sides in zip(*shapes, strict=False) if len(set(sides)) == 1]
    return len(cells) > _MOST_CELLS or not any(side > 64 and is_square(side) for side in shared)


def _pictures(name: str, variable: str, cells: list[Array]) -> NamedArray:
    """Pictures of one size make an array. Those of many sizes are treated as picture files."""
    if len({cell.shape for cell in cells}) == 1:
        return NamedArray(name, variable, np.array(cells))
    from pipeline.photos.decoding import png  # late, because Pillow is seldom needed

    top, files = max(cell.max() for cell in cells), []
    for number, cell in enumerate(cells, 1):
        pixels = np.rint(cell * (255 / top)) if 0 < top != 255 else cell
        content = png(pixels.clip(0, 255).astype(np.uint8))
        files.append(Source.in_memory(f"{name}:{variable}{{{number}}}", content))
    return NamedArray(name, variable, np.full(len(files), UNLABELLED), pictures=files)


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
