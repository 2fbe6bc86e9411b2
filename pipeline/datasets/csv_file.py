"""Text tables, read a block at a time so that memory holds the numbers and never all the text."""

import io
import json
import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
import polars as pl

from pipeline.base.arrays import Integers
from pipeline.base.errors import UserError
from pipeline.datasets.csv_layout import Layout, find_layout
from pipeline.datasets.limits import MAX_SIDE, check_size
from pipeline.datasets.names import Array, Named

_BLOCK = 4 * 2**20
_LONGEST_LINE = 32 * MAX_SIDE**2
_BLOCKS_AT_ONCE = 3
_LINES_TO_JUDGE_BY = 30


class _Rows(NamedTuple):
    values: Array
    lines: Integers  # counted from the start of the block
    line_count: int


class _BadLine(Exception):
    """Its arguments are the line within the block, and what is wrong there."""


def read_csv(name: str, file: BinaryIO) -> Iterator[Named]:
    encoding = json.detect_encoding(file.peek(4)[:4])  # type: ignore[attr-defined]
    blocks = _blocks(name, io.TextIOWrapper(file, encoding, errors="replace"))
    first = next(blocks, "")
    head = [line + "\n" for line in first.split("\n", _LINES_TO_JUDGE_BY)[:_LINES_TO_JUDGE_BY]]
    layout = find_layout(name, head)
    first = first[sum(map(len, head[: layout.first_line])) :]

    table, kind, lines, line = bytearray(), np.dtype(np.uint8), [], layout.first_line + 1
    try:
        for rows in _parsed(first, blocks, layout):
            if rows.values.itemsize > kind.itemsize:  # the first number that is not a byte
                kind = rows.values.dtype
                table = bytearray(np.frombuffer(table, np.uint8).astype(kind).data)
            table += np.ascontiguousarray(rows.values, kind).ravel().data
            check_size(name, len(table))
            lines.append(line + rows.lines)
            line += rows.line_count
    except _BadLine as error:
        raise UserError(f"{name}, line {line + error.args[0]}: {error.args[1]}") from None
    values = np.frombuffer(table, kind).reshape(sum(map(len, lines)), len(layout.used))
    yield Named(name, "", values, layout.header, np.concatenate(lines), layout.skipped)


def _blocks(name: str, text: TextIO) -> Iterator[str]:
    while block := text.read(_BLOCK):
        rest = text.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE:
            raise UserError(
                f"{name} has a line too long for the limit of {MAX_SIDE}x{MAX_SIDE} pixels"
            )
        yield block + rest


def _parsed(first: str, blocks: Iterator[str], layout: Layout) -> Iterator[_Rows]:
    """In order, with the next blocks being parsed meanwhile."""
    with ThreadPoolExecutor(_BLOCKS_AT_ONCE) as pool:
        waiting: deque[Future[_Rows]] = deque([pool.submit(_parse, first, layout)])
        for block in blocks:
            waiting.append(pool.submit(_parse, block, layout))
            if len(waiting) >= _BLOCKS_AT_ONCE:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _parse(block: str, layout: Layout) -> _Rows:
    """Polars reads a tidy block at once. An untidy one is gone through line by line."""
    for kind in (pl.UInt8, pl.Float32):
        schema: dict[str, pl.DataType] = dict.fromkeys(map(str, range(layout.width)), pl.String())
        schema |= dict.fromkeys(map(str, layout.used), kind())
        try:
            table = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=layout.separator,
                schema=schema,
                decimal_comma=kind == pl.Float32 and layout.separator != "," and "," in block,
            )
        except pl.exceptions.PolarsError:
            continue
        used = table if layout.used == tuple(range(layout.width)) else table[:, layout.used]
        values = used.to_numpy(order="c")  # an empty cell becomes NaN
        holes = values.dtype.kind == "f" and not np.isfinite(values).all()
        if holes or layout.margin or table.to_series(-1).has_nulls():
            break
        return _Rows(_smallest(values), np.arange(len(values)), len(values))
    return _line_by_line(block, layout)


def _line_by_line(block: str, layout: Layout) -> _Rows:
    rows, lines, number = [], [], -1
    for number, line in enumerate(io.StringIO(block)):
        if not (cells := layout.cells(line)):
            continue
        if line.count(layout.separator) == layout.width - 1 and layout.separator != " ":
            cells += [""] * (layout.width - len(cells))  # the last cells are there, but empty
        if len(cells) != layout.width or any(cells[: layout.margin]):
            expected = f"{layout.width} are expected; mend or delete the line"
            raise _BadLine(number, f"{len(cells)} values where {expected}")
        row = np.array([_number(cells[n]) for n in layout.used], np.float32)
        if not np.isfinite(row).all():
            column = layout.used[np.isfinite(row).argmin()]
            problem = f"column {column + 1} is {cells[column][:20]!r}, not a number"
            raise _BadLine(number, f"{problem}; mend or delete the line")
        rows.append(row)
        lines.append(number)
    values = np.array(rows, np.float32).reshape(len(rows), len(layout.used))
    return _Rows(_smallest(values), np.array(lines, np.int64), number + 1)


def _number(cell: str) -> float:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return number if abs(number) < 1e38 else math.nan


def _smallest(values: Array) -> Array:
    if values.dtype == np.uint8:
        return values
    small = values.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, values) else values
