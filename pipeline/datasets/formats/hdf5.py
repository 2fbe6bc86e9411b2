"""HDF5, plain or as MATLAB 7.3 writes it."""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import h5py
import numpy as np

from pipeline.datasets.arrays import Array, NamedArray, Unread
from pipeline.datasets.formats.matlab import OBJECT
from pipeline.datasets.formats.sources import seekable
from pipeline.datasets.limits import check_size

# DVC would not notice a change in the other file.
_ELSEWHERE = "is a link to a group or to another file, and is not read; copy its arrays in"
_CELLS = "is a cell array in MATLAB's 7.3 format, and is not read; save it again with `save -v7`"


def read(name: str, file: BinaryIO, from_matlab: bool = False) -> Iterator[NamedArray | Unread]:
    file = seekable(name, file)
    packed_size = file.seek(0, os.SEEK_END)
    with h5py.File(file) as root:
        links: dict[str, Any] = {}
        root.visititems_links(links.__setitem__)
        wanted = {}
        for path in (path for path in links if not path.startswith("#")):
            item = None if isinstance(links[path], h5py.ExternalLink) else root.get(path)
            if reason := _obstacle(item, links[path]):
                yield Unread(f"{name}:{path.replace('/', '.')}", reason)
            elif _is_wanted(item):
                wanted[path.replace("/", ".")] = item
        check_size(name, sum(map(_size, wanted.values())), packed_size)
        for variable, item in wanted.items():
            yield NamedArray(name, variable, _values(item, from_matlab))


def _obstacle(item: Any, link: Any) -> str | None:
    if isinstance(item, h5py.Dataset):
        if item.external or item.is_virtual:
            return _ELSEWHERE
    elif not isinstance(link, h5py.HardLink):
        return _ELSEWHERE
    if "MATLAB_object_decode" in item.attrs:
        return OBJECT
    return _CELLS if item.attrs.get("MATLAB_class") == b"cell" else None


def _values(item: Any, from_matlab: bool) -> Array:
    if _is_sparse(item):
        return _dense(item)
    if h5py.check_string_dtype(item.dtype):
        return np.asarray(item.asstr("utf-8")[()], str)
    if codes := h5py.check_enum_dtype(item.dtype):  # the names are the labels, and not the codes
        names = {code: name for name, code in codes.items()}
        return np.vectorize(names.__getitem__, [str])(item[()])
    # MATLAB stores by column, so HDF5 sees the axes reversed.
    return np.asarray(item).T if from_matlab else np.asarray(item)


def _is_sparse(item: Any) -> bool:
    return "MATLAB_sparse" in item.attrs


def _is_wanted(item: Any) -> bool:
    if not isinstance(item, h5py.Dataset):
        return _is_sparse(item) and "data" in item
    is_known = item.dtype.kind in "biuf" or h5py.check_string_dtype(item.dtype)
    is_title = item.attrs.get("MATLAB_class") == b"char"
    return bool(item.size and is_known) and not (is_title or _is_sparse(item.parent))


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
