"""Text tables, read a block at a time so that memory holds the numbers and never all the text."""

import io
import json
import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
import polars as pl

from pipeline.base.arrays import Integers
from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, Ids, NamedArray
from pipeline.datasets.formats.dialect import Dialect, find_dialect, is_word
from pipeline.datasets.limits import MAX_SIDE, MIN_SIDE, check_size, is_square

_BLOCK = 4 * 2**20
_LONGEST_LINE = 32 * MAX_SIDE**2
_BLOCKS_AT_ONCE = 3
_LINES_TO_JUDGE_BY = 30


class _Rows(NamedTuple):
    values: Array
    lines: Integers  # counted from the start of the block
    line_count: int
    ids: list[str]
    word_cell: int | None  # if the labels are words; `values` then has zeros in their place
    words: list[str]


class _BadLine(Exception):
    """Its arguments are the line within the block, and what is wrong there."""


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    encoding = json.detect_encoding(file.peek(4)[:4])  # type: ignore[attr-defined]
    blocks = blocks_of(name, io.TextIOWrapper(file, encoding, errors="replace"))
    yield from read_table(name, next(blocks, ""), blocks, [], 0)


def read_table(
    name: str, first: str, blocks: Iterator[str], header: list[str], lines_before: int
) -> Iterator[NamedArray]:
    head = [line + "\n" for line in first.split("\n", _LINES_TO_JUDGE_BY)[:_LINES_TO_JUDGE_BY]]
    dialect = find_dialect(name, head, header)
    first = first[sum(map(len, head[: dialect.first_line])) :]

    table, kind, lines, ids = bytearray(), np.dtype(np.uint8), list[Integers](), []
    words, word_cells = dict[int, list[str]](), set()  # by the row at which their block starts
    line = lines_before + dialect.first_line + 1
    try:
        for rows in _parsed(first, blocks, dialect):
            if rows.values.itemsize > kind.itemsize:  # the first number that is not a byte
                kind = rows.values.dtype
                table = bytearray(np.frombuffer(table, np.uint8).astype(kind).data)
            table += np.ascontiguousarray(rows.values, kind).ravel().data
            check_size(name, len(table))
            if rows.word_cell is not None:
                words[sum(map(len, lines))] = rows.words
                word_cells.add(dialect.used.index(rows.word_cell))
            lines.append(line + rows.lines)
            ids += rows.ids
            line += rows.line_count
    except _BadLine as error:
        raise UserError(f"{name}, line {line + error.args[0]}: {error.args[1]}") from None
    values = np.frombuffer(table, kind).reshape(sum(map(len, lines)), len(dialect.used))
    named = Ids(ids, dialect.is_index) if ids else None
    array = NamedArray(
        name, "", values, dialect.header, np.concatenate(lines), dialect.skipped, named
    )
    if len(word_cells) > 1:
        raise UserError(f"{name} has words in two columns; head the one with the labels `label`")
    for part in _words_apart(array, word_cells.pop(), words) if words else [array]:
        yield part if dialect.header else _without_ids(part)


def _words_apart(table: NamedArray, column: int, words: dict[int, list[str]]) -> list[NamedArray]:
    """Return the table's numbers and its words as two arrays, or as one if it has no pixels."""
    labels = np.char.mod("%g", table.values[:, column]).astype(object)
    for start, some in words.items():
        labels[start : start + len(some)] = some
    if table.values.shape[1] < MIN_SIDE**2:
        cells = np.char.mod("%.0f", table.values).astype(object)
        cells[:, column] = labels
        return [replace(table, values=cells.astype(str))]
    headings = list(table.columns or ())
    heading = headings.pop(column) if headings else "labels"
    return [
        replace(table, values=np.delete(table.values, column, axis=1), columns=tuple(headings)),
        replace(table, variable=heading, values=labels.astype(str), skipped=()),
    ]


def _without_ids(table: NamedArray) -> NamedArray:
    """A first column that never repeats, over more rows than an alphabet has, is not of labels."""
    width = table.values.shape[1] if table.values.ndim == 2 else 0
    if not (width == 2 or is_square(width - 1) or is_square(width - 2)):
        return table
    first = table.values[:, 0]
    ids = first.tolist() if first.dtype.kind == "U" else first.round().astype(np.int64).tolist()
    if not len(set(ids)) == len(ids) > 26:
        return table
    return replace(table, values=table.values[:, 1:], ids=Ids(list(map(str, ids))))


def blocks_of(name: str, text: TextIO) -> Iterator[str]:
    while block := text.read(_BLOCK):
        rest = text.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE:
            raise UserError(
                f"{name} has a line too long for the limit of {MAX_SIDE}x{MAX_SIDE} pixels"
            )
        yield block + rest


def _parsed(first: str, blocks: Iterator[str], dialect: Dialect) -> Iterator[_Rows]:
    """Yield each block's rows in order, while the next blocks are being parsed."""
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
        schema |= {str(cell): kind() for cell in dialect.used if cell != dialect.word_cell}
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
        if dialect.margin or table.to_series(-1).has_nulls():
            break
        ids, words = (_texts(table, cell) for cell in (dialect.id_cell, dialect.word_cell))
        if words:
            table = table.with_columns(pl.lit(0, kind).alias(str(dialect.word_cell)))
        used = table if dialect.used == tuple(range(dialect.width)) else table[:, dialect.used]
        values = used.to_numpy(order="c")  # an empty cell becomes NaN
        if "" in words or (values.dtype.kind == "f" and not np.isfinite(values).all()):
            break
        lines = np.arange(len(values))
        return _Rows(_smallest(values), lines, len(values), ids, dialect.word_cell, words)
    return _line_by_line(block, dialect)


def _texts(table: pl.DataFrame, cell: int | None) -> list[str]:
    texts = [] if cell is None else table.to_series(cell).to_list()
    return [(text or "").strip().strip("'\"") for text in texts]


def _line_by_line(block: str, dialect: Dialect) -> _Rows:
    rows, lines, ids, words, number = [], [], [], [], -1
    for number, line in enumerate(io.StringIO(block)):
        if not (cells := dialect.cells(line)):
            continue
        if line.count(dialect.separator) == dialect.width - 1 and dialect.separator != " ":
            cells += [""] * (dialect.width - len(cells))  # the last cells are there, but empty
        if len(cells) != dialect.width or any(cells[: dialect.margin]):
            expected = f"{dialect.width} are expected; mend or delete the line"
            raise _BadLine(number, f"{len(cells)} values where {expected}")
        if dialect.word_cell is not None and cells[dialect.word_cell]:
            words.append(cells[dialect.word_cell])
            cells[dialect.word_cell] = "0"
        row = np.array([_number(cells[n]) for n in dialect.used], np.float32)
        if not np.isfinite(row).all():
            column = dialect.used[np.isfinite(row).argmin()]
            if is_word(cells[column]) and dialect.may_hold_words(column):
                return _parse(block, replace(dialect, word_cell=column))
            problem = f"column {column + 1} is {cells[column][:20]!r}, not a number"
            raise _BadLine(number, f"{problem}; mend or delete the line")
        rows.append(row)
        lines.append(number)
        if dialect.id_cell is not None:
            ids.append(cells[dialect.id_cell])
    values = np.array(rows, np.float32).reshape(len(rows), len(dialect.used))
    numbers = np.array(lines, np.int64)
    return _Rows(_smallest(values), numbers, number + 1, ids, dialect.word_cell, words)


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
