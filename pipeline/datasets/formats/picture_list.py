"""A short text table with a picture's file name on each row, and perhaps its label and part."""

import json
import re
from collections.abc import Iterator
from statistics import mode
from typing import BinaryIO

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import UNLABELLED, Ids, NamedArray
from pipeline.datasets.columns import wanted_columns
from pipeline.datasets.formats.text_dialect import split_line
from pipeline.datasets.names import PICTURE_SUFFIX, label_in, part_of

_PICTURE = re.compile(rf"{PICTURE_SUFFIX}\b", re.IGNORECASE)


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    content = file.read()
    lines = content.decode(json.detect_encoding(content), "replace").splitlines()
    start = next(n for n, line in enumerate(lines) if _PICTURE.search(line))
    separator = next((mark for mark in "\t;|," if mark in lines[start]), " ")
    table = {n: cells for n, line in enumerate(lines, 1) if (cells := split_line(line, separator))}
    rows = {n: cells for n, cells in table.items() if n > start}
    width = mode(map(len, rows.values()))
    above = [cells for n, cells in table.items() if n <= start and len(cells) >= width]
    for line, cells in rows.items():
        if len(cells) < width:
            raise UserError(f"{name}, line {line}: a value is missing; mend or delete the line")

    def column(place: int) -> list[str]:
        return [cells[place] for cells in rows.values()]

    first = rows[start + 1][:width]
    files = next(column(n) for n, cell in enumerate(first) if _PICTURE.search(cell))
    wanted = wanted_columns(above[-1]) if above else range(width)
    numeric = [n for n in wanted if n < width and _are_labels(column(n))]
    if len(numeric) > 1:
        raise UserError(f"cannot tell which column of {name} holds the labels; head it `label`")
    labels = np.array(column(numeric[0])) if numeric else np.full(len(rows), UNLABELLED)
    part_columns = (column(n) for n, cell in enumerate(first) if cell.isalpha() and part_of(cell))
    parts = np.array(next(part_columns, [""] * len(rows)))
    for part in np.unique(parts).tolist():
        chosen = parts == part
        ids = Ids(np.array(files)[chosen].tolist())
        yield NamedArray(name, part, labels[chosen], lines=np.array(list(rows))[chosen], ids=ids)


def _are_labels(cells: list[str]) -> bool:
    """Judged on most of them, so that a bad one is reported as just that."""
    return bool(np.isfinite(list(map(label_in, cells))).mean() >= 0.5)
