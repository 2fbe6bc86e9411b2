"""Which reader a file needs. A library is imported only when a file calls for it."""

import math
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import IO, BinaryIO

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.limits import check_size
from pipeline.datasets.names import Array, Named, part_of
from pipeline.datasets.sources import Source, check_archive, seekable

Reader = Callable[[str, BinaryIO], Iterator[Named]]

SUPPORTED = ".mat, .csv, IDX, .npy, .npz, .parquet, or folders 0 to 9 of pictures"
_PICTURE_SUFFIX = r"\.(png|jpe?g|jfif|mpo|bmp|gif|tiff?|p[bgp]m|webp)"
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def reader_for(source: Source, named_by_user: bool) -> Reader | None:
    name = source.plain_name
    if name.suffix in (".npy", ".npz"):
        return read_npy if name.suffix == ".npy" else read_npz
    if name.suffix == ".mat":
        return _from_module("matlab", "read_mat")
    if name.suffix == ".parquet":
        return _from_module("parquet", "read_parquet")
    # In a folder, a .txt file is more often notes than data.
    is_text = name.suffix in (".txt", ".data") and (named_by_user or part_of(name.name))
    if is_text or name.suffix in (".csv", ".tsv"):
        return _from_module("csv_file", "read_csv")
    if re.search(r"([-._]ubyte|\.idx\d?|idx\d-[a-z]+)( ?\(\d\))?$", name.name):
        return read_idx
    return None


def is_picture(source: Source) -> bool:
    return bool(re.fullmatch(_PICTURE_SUFFIX, source.plain_name.suffix))


def is_class_picture(source: Source) -> bool:
    return source.plain_name.parent.name.isdecimal() and is_picture(source)


def _from_module(module: str, function: str) -> Reader:
    return lambda name, file: getattr(import_module(f"{__package__}.{module}"), function)(
        name, file
    )


def read_idx(name: str, file: BinaryIO) -> Iterator[Named]:
    zero, kind, dimensions = struct.unpack(">HBB", file.read(4))
    if zero or kind not in _IDX_TYPES or not 1 <= dimensions <= 4:
        raise ValueError("it does not start as an IDX file does")
    shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
    size = math.prod(shape) * np.dtype(_IDX_TYPES[kind]).itemsize
    check_size(name, size)
    content = bytearray()  # grown as it is read, because the header may overstate the size
    while len(content) <= size and (block := file.read(2**20)):
        content += block
    if len(content) != size:
        raise ValueError(f"its header promises {size:,} bytes, and {len(content):,} follow")
    yield Named(name, "", np.frombuffer(content, _IDX_TYPES[kind]).reshape(shape))


def read_npy(name: str, file: BinaryIO) -> Iterator[Named]:
    yield Named(name, "", _read_array(name, seekable(name, file)))


def read_npz(name: str, file: BinaryIO) -> Iterator[Named]:
    with zipfile.ZipFile(seekable(name, file)) as archive:
        check_archive(name, archive)
        for member in archive.namelist():
            variable = member.removesuffix(".npy")
            yield Named(name, variable, _read_array(f"{name}:{variable}", archive.open(member)))


def _read_array(name: str, file: IO[bytes]) -> Array:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise UserError(
            f"{name} holds pickled objects, which could run code and are never read; "
            "save it again after .astype('uint8')"
        ) from error
