"""ARFF, which Weka and OpenML use: the names of the columns, and then rows as in CSV."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.formats.text import blocks_of, read_table

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+('.*?'|".*?"|\S+)""", re.IGNORECASE | re.MULTILINE)
_DATA = re.compile(r"^[ \t]*@data.*\n", re.IGNORECASE | re.MULTILINE)


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    blocks = blocks_of(name, io.TextIOWrapper(file, "utf-8-sig", errors="replace"))
    first = next(blocks)
    if not (data := _DATA.search(first)):
        raise ValueError("it has no @data line")
    preamble, rows = first[: data.end()], _plain(first[data.end() :])
    if rows.lstrip().startswith("{"):
        raise UserError(
            f"{name} is sparse ARFF, and is not read; save it as CSV, "
            "or apply Weka's SparseToNonSparse filter"
        )
    header = [heading.strip("'\"") for heading in _ATTRIBUTE.findall(preamble)]
    yield from read_table(name, rows, map(_plain, blocks), header, preamble.count("\n"))


def _plain(rows: str) -> str:
    """Return the rows without comments and quotes."""
    return re.sub(r"%.*", "", rows).replace("'", "")
