"""Parquet: a column for each pixel, or a column of pictures as Hugging Face stores them."""

import io
import json
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import polars as pl

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import UNLABELLED, Array, Ids, NamedArray
from pipeline.datasets.formats.sources import Source, seekable
from pipeline.datasets.limits import check_size
from pipeline.datasets.names import id_column, is_label_heading, is_pandas_index, wanted_columns


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    content = seekable(name, file).read()
    scan = pl.scan_parquet(content)
    cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
    check_size(name, cells, len(content))
    table, ids = scan.collect(), None
    if (place := id_column(table.columns)) is not None:
        column = table.drop_in_place(table.columns[place])
        ids = Ids(list(map(str, column)), is_pandas_index(column.name))
    names = _class_names(content)

    if any(kind.is_nested() or kind == pl.Binary for kind in table.dtypes):
        for column in (_whole(name, column) for column in table if column.dtype != pl.Null):
            if column.dtype == pl.Struct and "bytes" in column.struct.fields:
                column = column.struct.field("bytes").alias(column.name)
            if column.dtype == pl.Binary:
                rows = enumerate(_whole(name, column), 1)
                files = [Source.in_memory(f"{name}, row {n}", png) for n, png in rows]
                labels = np.full(len(files), UNLABELLED)
                yield NamedArray(name, column.name, labels, ids=ids, pictures=files)
            else:
                values, classes = _values(name, column), names.get(column.name, ())
                yield NamedArray(name, column.name, values, ids=ids, class_names=classes)
        return
    wanted = table[:, wanted_columns(table.columns)]
    skipped = tuple(sorted(set(table.columns) - set(wanted.columns)))
    if len(headings := list(filter(is_label_heading, wanted.columns))) == 1:
        labels = _values(name, _whole(name, wanted.drop_in_place(headings[0])))
        yield NamedArray(name, headings[0], labels, ids=ids, class_names=names.get(headings[0], ()))
    if wanted.width:
        numbers = pl.DataFrame([_numbers(name, _whole(name, column)) for column in wanted])
        values, headings = numbers.to_numpy(order="c"), wanted.columns
        yield NamedArray(name, "", values, tuple(headings), skipped=skipped, ids=ids)


def _class_names(content: bytes) -> dict[str, tuple[str, ...]]:
    """Return Hugging Face's names for each column. Its labels are only positions in that list."""
    notes = json.loads(pl.read_parquet_metadata(io.BytesIO(content)).get("huggingface", "{}"))
    features = notes.get("info", {}).get("features") or {}
    return {
        column: tuple(map(str, feature["names"]))
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("names")
    }


def _whole(name: str, column: pl.Series) -> pl.Series:
    if is_label_heading(column.name) and column.null_count() == len(column):
        return pl.Series(column.name, np.full(len(column), UNLABELLED))
    if column.has_nulls():
        row = column.is_null().arg_true()[0] + 1
        raise UserError(f"{name}, row {row}: {column.name} has no value; fill it or delete the row")
    return column


def _values(name: str, column: pl.Series) -> Array:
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


def _numbers(name: str, column: pl.Series) -> pl.Series:
    """Return the column as numbers, in bytes where they fit."""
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
