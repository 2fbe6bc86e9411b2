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
from pipeline.datasets.arrays import Array, Ids, NamedArray
from pipeline.datasets.formats.text_dialect import Dialect, find_dialect
from pipeline.datasets.limits import MAX_SIDE, check_size, is_square

_BLOCK = 4 * 2**20
_LONGEST_LINE = 32 * MAX_SIDE**2
_BLOCKS_AT_ONCE = 3
_LINES_TO_JUDGE_BY = 30


class _Rows(NamedTuple):
    values: Array
    lines: Integers  # counted from the start of the block
    line_count: int
    ids: list[str]


class _BadLine(Exception):
    """Its arguments are the line within the block, and what is wrong there."""


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    encoding = json.detect_encoding(file.peek(4)[:4])  # type: ignore[attr-defined]
    blocks = blocks_of(name, io.TextIOWrapper(file, encoding, errors="replace"))
    yield read_table(name, next(blocks, ""), blocks, [], 0)


def read_table(
    name: str, first: str, blocks: Iterator[str], header: list[str], lines_before: int
) -> NamedArray:
    head = [line + "\n" for line in first.split("\n", _LINES_TO_JUDGE_BY)[:_LINES_TO_JUDGE_BY]]
    dialect = find_dialect(name, head, header)
    first = first[sum(map(len, head[: dialect.first_line])) :]

    table, kind, lines, ids = bytearray(), np.dtype(np.uint8), [], []
    line = lines_before + dialect.first_line + 1
    try:
        for rows in _parsed(first, blocks, dialect):
            if rows.values.itemsize > kind.itemsize:  # the first number that is not a byte
                kind = rows.values.dtype
                table = bytearray(np.frombuffer(table, np.uint8).astype(kind).data)
            table += np.ascontiguousarray(rows.values, kind).ravel().data
            check_size(name, len(table))
            lines.append(line + rows.lines)
            ids += rows.ids
            line += rows.line_count
    except _BadLine as error:
        raise UserError(f"{name}, line {line + error.args[0]}: {error.args[1]}") from None
    values = np.frombuffer(table, kind).reshape(sum(map(len, lines)), len(dialect.used))
    named = Ids(ids, dialect.is_index) if ids else None
    if not dialect.header and _starts_with_ids(values):
        named, values = Ids([f"{n:.0f}" for n in values[:, 0].tolist()]), values[:, 1:]
    return NamedArray(
        name, "", values, dialect.header, np.concatenate(lines), dialect.skipped, named
    )


def _starts_with_ids(table: Array) -> bool:
    """A first column that never repeats, over more rows than an alphabet has, is not of labels."""
    count, width = table.shape
    has_room = width == 2 or is_square(width - 1) or is_square(width - 2)
    return has_room and len(np.unique(table[:, 0].round())) == count > 26


def blocks_of(name: str, text: TextIO) -> Iterator[str]:
    while block := text.read(_BLOCK):
        rest = text.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE:
            raise UserError(
                f"{name} has a line too long for the limit of {MAX_SIDE}x{MAX_SIDE} pixels"
            )
        yield block + rest


def _parsed(first: str, blocks: Iterator[str], dialect: Dialect) -> Iterator[_Rows]:
    """In order, with the next blocks being parsed meanwhile."""
    with ThreadPoolExecutor(_BLOCKS_AT_ONCE) as pool:
        waiting: deque[Future[_Rows]] = deque([pool.submit(_parse, first, dialect)])
        for block in blocks:
            waiting.append(pool.submit(_parse, block, dialect))
            if len(waiting) >= _BLOCKS_AT_ONCE:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _parse(block: str, dialect: Dialect) -> _Rows:
    """Polars reads a tidy block at once. An untidy one is gone through line by line."""
    for kind in (pl.UInt8, pl.Float32):
        schema: dict[str, pl.DataType] = dict.fromkeys(map(str, range(dialect.width)), pl.String())
        schema |= dict.fromkeys(map(str, dialect.used), kind())
        try:
            table = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=dialect.separator,
                schema=schema,
                decimal_comma=kind == pl.Float32 and dialect.separator != "," and "," in block,
            )
        except pl.exceptions.PolarsError:
            continue
        used = table if dialect.used == tuple(range(dialect.width)) else table[:, dialect.used]
        values = used.to_numpy(order="c")  # an empty cell becomes NaN
        holes = values.dtype.kind == "f" and not np.isfinite(values).all()
        if holes or dialect.margin or table.to_series(-1).has_nulls():
            break
        ids = [] if dialect.id_cell is None else table.to_series(dialect.id_cell).to_list()
        ids = [(cell or "").strip().strip("'\"") for cell in ids]
        return _Rows(_smallest(values), np.arange(len(values)), len(values), ids)
    return _line_by_line(block, dialect)


def _line_by_line(block: str, dialect: Dialect) -> _Rows:
    rows, lines, ids, number = [], [], [], -1
    for number, line in enumerate(io.StringIO(block)):
        if not (cells := dialect.cells(line)):
            continue
        if line.count(dialect.separator) == dialect.width - 1 and dialect.separator != " ":
            cells += [""] * (dialect.width - len(cells))  # the last cells are there, but empty
        if len(cells) != dialect.width or any(cells[: dialect.margin]):
            expected = f"{dialect.width} are expected; mend or delete the line"
            raise _BadLine(number, f"{len(cells)} values where {expected}")
        row = np.array([_number(cells[n]) for n in dialect.used], np.float32)
        if not np.isfinite(row).all():
            column = dialect.used[np.isfinite(row).argmin()]
            problem = f"column {column + 1} is {cells[column][:20]!r}, not a number"
            raise _BadLine(number, f"{problem}; mend or delete the line")
        rows.append(row)
        lines.append(number)
        if dialect.id_cell is not None:
            ids.append(cells[dialect.id_cell])
    values = np.array(rows, np.float32).reshape(len(rows), len(dialect.used))
    return _Rows(_smallest(values), np.array(lines, np.int64), number + 1, ids)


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
