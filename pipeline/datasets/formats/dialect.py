"""The separator, header and useful columns of a text table, judged from its first lines."""

import csv
import re
from dataclasses import dataclass
from itertools import pairwise

from pipeline.base.errors import UserError
from pipeline.datasets.limits import MIN_SIDE, is_square
from pipeline.datasets.names import id_column, is_label_heading, is_pandas_index, wanted_columns

# The comma is late because the others may come with decimal commas.
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|#?n/?a|null|-?inf", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    first_line: int  # of the data, counted from 0
    width: int  # cells in a row, up to the last that is not empty
    margin: int  # empty cells at the start of each row
    used: tuple[int, ...]  # the cells that hold pixels or labels
    header: tuple[str, ...] = ()  # their names, if they have any
    skipped: tuple[str, ...] = ()  # the names of the other cells
    id_cell: int | None = None  # the cell that names the row
    is_index: bool = False  # whether that is only pandas' numbering
    word_cell: int | None = None  # the cell whose labels are words, once one has been seen

    def may_hold_words(self, cell: int) -> bool:
        """Only the labels may be words. Without a heading to name them, they are first or last."""
        named = [
            n for n, name in zip(self.used, self.header, strict=False) if is_label_heading(name)
        ]
        return self.word_cell is None and cell in (named or (self.used[0], self.used[-1]))

    def cells(self, line: str) -> list[str]:
        return split_line(line, self.separator)


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells, without quotes or padding, up to the last that is not empty."""
    if separator == " ":
        cells = line.split()
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip().strip("'\"") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_dialect(name: str, lines: list[str], header: list[str]) -> Dialect:
    """`header` is empty, unless the format keeps it apart from the rows."""
    runs, busiest = max((len(re.findall(r"\d+", line)), line.strip()) for line in lines)
    # A number has at most three runs of digits; a mark that is rarer than that is part of a note.
    separator = next((s for s in _SEPARATORS if busiest.count(s) > runs // 4), ",")
    rows = [(n, cells) for n, line in enumerate(lines) if (cells := split_line(line, separator))]
    widest = max((len(cells) for _, cells in rows), default=0)

    is_narrow = widest < MIN_SIDE**2  # then rows of words may be labels
    while rows and (_is_title(rows[0][1], widest) or _is_header(rows[0][1])):
        cells, is_title = rows[0][1], _is_title(rows[0][1], widest)
        are_all_words = is_narrow and not is_title and _is_header(rows[-1][1])
        if are_all_words and (header or not any(map(is_label_heading, cells))):
            break
        if not (is_title or any(map(is_label_heading, header))):  # a row of units may follow
            header = cells
        del rows[0]
    if not rows:
        raise UserError(f"{name} has no rows of numbers; save it as CSV with a picture on each row")

    widths = [len(cells) for _, cells in rows]
    width = max(widths, key=widths.count)
    margin = min(next(n for n, cell in enumerate(cells) if cell) for _, cells in rows)
    if not header:
        return Dialect(separator, rows[0][0], width, margin, tuple(range(margin, width)))
    if header[0] == "#":  # numpy.savetxt starts its header with "# "
        del header[0]
    if len(header) == width - 1 and _counts_up([cells[0] for _, cells in rows]):
        header.insert(0, "")  # R gives its row numbers no heading
    header = [cell.removeprefix("# ") for cell in header]
    used = tuple(n for n in wanted_columns(header) if n >= margin)
    notes = [n for n in used if not is_label_heading(header[n]) and _is_text(n, rows)]
    if is_square(len(used) - len(notes)):  # the pixels alone, as in an unlabelled table
        used = tuple(n for n in used if n not in notes)
    names = tuple(header[n] for n in used)
    id_cell = None if (found := id_column(header[margin:])) is None else margin + found
    id_name = None if id_cell is None else header[id_cell]
    skipped = tuple(sorted(name for name in set(header) - {*names, ""} if name != id_name))
    is_index = id_name is not None and is_pandas_index(id_name)
    return Dialect(
        separator, rows[0][0], len(header), margin, used, names, skipped, id_cell, is_index
    )


def is_word(cell: str) -> bool:
    return bool(cell) and not _NUMBER.fullmatch(cell)


def _words(cells: list[str]) -> int:
    return sum(map(is_word, cells))


def _is_text(column: int, rows: list[tuple[int, list[str]]]) -> bool:
    return not any(_NUMBER.fullmatch(cells[column]) for _, cells in rows if column < len(cells))


def _is_title(cells: list[str], widest: int) -> bool:
    return len(cells) <= widest // 2 and _words(cells) > 0


def _is_header(cells: list[str]) -> bool:
    """A header is mostly words or, as pandas names columns, 0, 1, 2... beside a name or two."""
    if 2 * _words(cells) > sum(map(bool, cells)):
        return True
    numbers = [cell for cell in cells if cell.isdecimal()]
    return cells in (["", "0"],) or len(numbers) >= 10 and _counts_up(numbers[1:-1])


def _counts_up(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and all(int(a) + 1 == int(b) for a, b in pairwise(cells))
