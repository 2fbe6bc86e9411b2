"""NumPy's zip file of several arrays."""

import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.folders import check_zip
from pipeline.datasets.formats.npy import read_array
from pipeline.datasets.sources import seekable


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    with zipfile.ZipFile(seekable(name, file)) as archive:
        check_zip(name, archive)
        for member in archive.namelist():
            variable = member.removesuffix(".npy")
            yield NamedArray(name, variable, read_array(f"{name}:{variable}", archive.open(member)))
