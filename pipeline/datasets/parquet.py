"""Parquet: a column for each pixel, or a column of pictures as Hugging Face stores them."""

import io
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
import polars as pl

from pipeline.base.errors import UserError
from pipeline.datasets.limits import check_size
from pipeline.datasets.names import Array, Named, wanted_columns
from pipeline.datasets.sources import Source, seekable


def read_parquet(name: str, file: BinaryIO) -> Iterator[Named]:
    content = seekable(name, file).read()
    scan = pl.scan_parquet(content)
    cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
    check_size(name, cells, len(content))
    table = scan.collect()
    everything, table = table.columns, table[:, wanted_columns(table.columns)]
    skipped = tuple(sorted(set(everything) - set(table.columns)))
    for column in table:
        if column.has_nulls():
            row = column.is_null().arg_true()[0] + 1
            raise UserError(
                f"{name}, row {row}: {column.name} has no value; fill it or delete the row"
            )
    if any(kind.is_nested() or kind == pl.Binary for kind in table.dtypes):
        yield from (Named(name, column.name, _values(name, column)) for column in table)
    else:
        numbers = pl.DataFrame([_numbers(name, column) for column in table])
        yield Named(name, "", numbers.to_numpy(order="c"), tuple(table.columns), skipped=skipped)


def _values(name: str, column: pl.Series) -> Array:
    if column.dtype == pl.Struct and "bytes" in column.struct.fields:
        column = column.struct.field("bytes")
    if column.dtype == pl.Binary:
        from pipeline.datasets.pictures import read_uniform

        rows = enumerate(column, 1)
        return read_uniform([Source(f"{name}, row {n}", partial(_opened, png)) for n, png in rows])
    shape = [len(column)]
    while column.dtype == pl.List:
        lengths = column.list.len().unique()
        if len(lengths) != 1:
            raise UserError(
                f"{name}: the lists in {column.name} differ in length; make them one size"
            )
        shape.append(lengths.item())
        column = column.list.explode()
    values = column.to_numpy() if column.dtype.is_numeric() else np.asarray(column.to_list())
    return values.reshape(*shape, *values.shape[1:])


def _opened(content: bytes) -> BinaryIO:
    return io.BufferedReader(io.BytesIO(content))


def _numbers(name: str, column: pl.Series) -> pl.Series:
    """As bytes where they fit. OpenML stores its labels as categories of text."""
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        column = column.cast(pl.String)
    numbers = column.cast(pl.Float32, strict=False)
    if numbers.has_nulls():
        row = numbers.is_null().arg_true()[0]
        raise UserError(
            f"{name}, row {row + 1}: {column.name} is {column[row]!r}; make it a number"
        )
    small = numbers.cast(pl.UInt8, strict=False)
    return small if small.equals(numbers) else numbers
