"""HDF5, plain or as MATLAB 7.3 writes it."""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import h5py
import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, NamedArray
from pipeline.datasets.limits import check_size
from pipeline.datasets.sources import seekable


def read(name: str, file: BinaryIO, from_matlab: bool = False) -> Iterator[NamedArray]:
    file = seekable(name, file)
    packed_size = file.seek(0, os.SEEK_END)
    with h5py.File(file) as root:
        paths: list[str] = []
        root.visit(paths.append)
        items = {path: root[path] for path in paths if not path.startswith("#")}
        wanted = {path: item for path, item in items.items() if _is_wanted(item)}
        check_size(name, sum(map(_size, wanted.values())), packed_size)
        cells = [path for path, item in items.items() if item.attrs.get("MATLAB_class") == b"cell"]
        arrays = {path: _values(item, from_matlab) for path, item in wanted.items()}
    if cells and all(values.squeeze().ndim < 2 for values in arrays.values()):
        raise UserError(
            f"{name}:{cells[0]} is a cell array in MATLAB's 7.3 format, and is not read; "
            "make it a plain array with `cat` or `cell2mat`, and save it again"
        )
    yield from (NamedArray(name, path.replace("/", "."), values) for path, values in arrays.items())


def _values(item: Any, from_matlab: bool) -> Array:
    if _is_sparse(item):
        return _dense(item)
    # MATLAB stores by column, so HDF5 sees the axes reversed.
    return np.asarray(item).T if from_matlab else np.asarray(item)


def _is_sparse(item: Any) -> bool:
    return "MATLAB_sparse" in item.attrs


def _is_wanted(item: Any) -> bool:
    if not isinstance(item, h5py.Dataset):
        return _is_sparse(item) and "data" in item
    is_elsewhere = item.external or item.is_virtual  # in other files, which DVC does not track
    is_text = item.attrs.get("MATLAB_class") == b"char"
    return item.dtype.kind in "biufS" and not (is_elsewhere or is_text or _is_sparse(item.parent))


def _sparse_shape(group: Any) -> tuple[int, int]:
    return int(group.attrs["MATLAB_sparse"]), len(group["jc"]) - 1


def _size(item: Any) -> int:
    if _is_sparse(item):
        rows, columns = _sparse_shape(item)
        return rows * columns * item["data"].dtype.itemsize
    return item.nbytes


def _dense(group: Any) -> Array:
    """`ir` is each value's row, and `jc` says where each column's values start."""
    values = np.zeros(_sparse_shape(group), group["data"].dtype)
    starts = np.asarray(group["jc"], np.int64)
    columns = np.searchsorted(starts, np.arange(len(group["data"])), side="right") - 1
    values[np.asarray(group["ir"], np.int64), columns] = group["data"]
    return values
