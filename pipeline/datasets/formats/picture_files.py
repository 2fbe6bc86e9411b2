"""Labels for picture files: from a table that lists them, their folders, or their names."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from statistics import mode
from typing import BinaryIO

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import (
    UNLABELLED,
    Ids,
    NamedArray,
    NeedsSetting,
    are_unlabelled,
    could_be_pictures,
)
from pipeline.datasets.formats.dialect import split_line
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.limits import MIN_SIDE
from pipeline.datasets.names import (
    PICTURE_SUFFIX,
    id_column,
    is_label_heading,
    label_in,
    number_named,
    part_of,
    plain_id,
)
from pipeline.settings.schema import Data

_PICTURE = re.compile(rf"{PICTURE_SUFFIX}\b", re.IGNORECASE)
_LABEL_IN_A_NAME = re.compile(r"(?:label|class)[-_= ]?([^\W_]+)", re.IGNORECASE)


def read(name: str, file: BinaryIO) -> Iterator[NamedArray]:
    """Yield an array for each part, from a text table that has a file's name on each row."""
    content = file.read()
    lines = content.decode(json.detect_encoding(content), "replace").splitlines()
    start = next(n for n, line in enumerate(lines) if _PICTURE.search(line))
    separator = next((mark for mark in "\t;|," if mark in lines[start]), " ")
    table = {n: cells for n, line in enumerate(lines, 1) if (cells := split_line(line, separator))}
    rows = {n: cells for n, cells in table.items() if n > start}
    width = mode(map(len, rows.values()))
    header = [[], *(cells for n, cells in table.items() if n <= start and len(cells) >= width)][-1]
    if short := [line for line, cells in rows.items() if len(cells) < width]:
        raise UserError(f"{name}, line {short[0]}: a value is missing; mend or delete the line")

    grid, numbers = np.array([cells[:width] for cells in rows.values()]), np.array(list(rows))
    files = next(n for n, cell in enumerate(grid[0]) if _PICTURE.search(cell))
    others = [n for n in range(width) if n != files and id_column(header[n : n + 1]) is None]
    parts = np.full(len(grid), "", object)
    for n in others:
        known = np.array([cell.isalpha() and bool(part_of(cell)) for cell in grid[:, n].tolist()])
        heading = header[n].lower() if header else ""
        is_part = known.mean() >= 0.5 or (known.any() and heading in ("split", "part", "set"))
        if is_part and not is_label_heading(heading):
            if not known.all():
                line, word = numbers[known.argmin()], grid[known.argmin(), n]
                raise UserError(
                    f"{name}, line {line}: the part is {word}, and not train, dev or test"
                )
            parts, others = grid[:, n], [other for other in others if other != n]
            break
    values = grid[:, others] if others else np.full((len(grid), 1), str(UNLABELLED))
    headings = tuple(header[n] for n in others) if header else ()
    for part in dict.fromkeys(parts.tolist()):
        chosen = parts == part
        ids = Ids(grid[chosen, files].tolist())
        yield NamedArray(name, part, values[chosen], headings, numbers[chosen], ids=ids)


def folder_label(picture: Source) -> int | None:
    return number_named(picture.plain_name.parent.name)


def picture_sets(pictures: list[Source], arrays: list[NamedArray], data: Data) -> list[NamedArray]:
    """Return `arrays` with the labelled pictures added, in place of any tables that list them."""
    narrow = [a for a in arrays if a.values.size < len(a.values) * MIN_SIDE**2 and not a.pictures]
    lists = [array for array in narrow if array.ids and not array.ids.is_index]
    index = _index(pictures) if lists else {}
    sets = {table: list(_listed(table, index, data)) for table in lists}
    taken = {picture for found in sets.values() for array in found for picture in array.pictures}
    arrays = [new for old in arrays for new in sets.get(old) or [old]]

    folders = defaultdict[PurePosixPath, dict[str, list[Source]]](lambda: defaultdict(list))
    for picture in (picture for picture in pictures if picture not in taken):
        folder = PurePosixPath(picture.name).parent
        folders[folder.parent][folder.name].append(picture)
    unnumbered = []
    for parent, inside in folders.items():
        if any(number_named(name) is not None for name in inside):
            arrays.append(_class_folders(parent, inside))
        else:
            unnumbered.append((parent, inside))
    # Any folder and file has a name, so these are labels only where nothing else fills the part.
    filled = {array.part for array in arrays if could_be_pictures(array)}
    for parent, inside in unnumbered:
        parts = {name: part_of(str(parent / name)) for name in inside}
        inside = {n: inside[n] for n in inside if not filled or parts[n] not in {None, *filled}}
        is_named = all(_LABEL_IN_A_NAME.search(_stem(p)) for some in inside.values() for p in some)
        if len(list(filter(_may_be_a_class, inside))) > 1 and not is_named:
            arrays.append(_class_folders(parent, inside))
        else:
            arrays += (a for n in inside if (a := _named_files(parent / n, inside[n], data)))
    return arrays


def picture_ids(names: Sequence[str]) -> list[str]:
    """Return the number in each name, where that is all that varies, and otherwise the name."""
    paths = list(map(PurePosixPath, names))
    pieces = [re.fullmatch(r"(.*?)(\d+)(\D*)", path.stem) for path in paths]
    numbers = [str(int(piece[2])) for piece in pieces if piece]
    are_alike = len({(piece[1], piece[3]) for piece in pieces if piece}) == 1
    options = numbers if are_alike else [], [path.name for path in paths]
    return next((ids for ids in options if len(set(ids)) == len(names)), list(names))


def _may_be_a_class(folder: str) -> bool:
    is_other = re.search(r"^(unlabell?ed|unsorted|)$|\.(zip|tar|tgz)\b", folder.lower())
    return not (is_other or part_of(folder))


def _stem(picture: Source) -> str:
    return _PICTURE.split(PurePosixPath(picture.name).name)[0]


def _class_folders(parent: PurePosixPath, inside: dict[str, list[Source]]) -> NamedArray:
    def order(member: tuple[str, Source]) -> tuple[float, str, int, str]:
        number, name = number_named(member[0]), PurePosixPath(member[1].name).name
        word = member[0] if number is None else ""
        return np.inf if number is None else number, word, len(name), name  # 9.png before 10.png

    members = ((name, file) for name in filter(_may_be_a_class, inside) for file in inside[name])
    labels, files = zip(*sorted(members, key=order), strict=True)
    how = "picture files, labelled by their folders"
    return NamedArray(str(parent / "*"), "", np.array(labels), pictures=files, labelled_by=how)


def _named_files(folder: PurePosixPath, files: list[Source], data: Data) -> NamedArray | None:
    """Take the word or number that follows `label`, or else the first or last one if it repeats."""
    files = sorted(files, key=lambda file: (len(file.name), file.name))
    stems = list(map(_stem, files))
    labels = [found[1] for stem in stems if (found := _LABEL_IN_A_NAME.search(stem))]
    if len(labels) < len(files):
        words = [re.findall(r"\d+|[^\W\d_]+", stem) or [""] for stem in stems]
        varying = [n for n in range(min(map(len, words))) if len({w[n] for w in words}) > 1]
        ends = (
            {"first": [w[varying[0]] for w in words], "last": [w[-1] for w in words]}
            if varying
            else {}
        )
        ends = {end: found for end, found in ends.items() if _repeats(found)}
        # A count within each class repeats too, but soon has two digits.
        short = {
            end: found for end, found in ends.items() if not re.search(r"\d\d", " ".join(found))
        }
        options = (
            [ends[data.label_column]] if data.label_column in ends else [*(short or ends).values()]
        )
        if not options:
            return None
        if options[0] != options[-1]:
            raise NeedsSetting(
                f"cannot tell which end of a name such as {files[0].name} is its label; "
                "set data.label_column to first or last"
            )
        labels = options[0]
    how = f"picture files, labelled by their names: {stems[-1]} is {labels[-1]}"
    return NamedArray(str(folder / "*"), "", np.array(labels), pictures=files, labelled_by=how)


def _repeats(values: Sequence[str]) -> bool:
    return 1 < len(set(values)) <= len(values) // 2


def _index(pictures: list[Source]) -> dict[str, list[Source]]:
    """Return the pictures under each name by which a table may mean them."""
    index = defaultdict(list)
    for picture in pictures:
        path = picture.plain_name
        names = {"/".join(path.parts[n:]) for n in range(len(path.parts))}
        if folder_label(picture) is None:  # a bare id is too weak to outrank a class folder
            names |= {path.stem, *picture_ids([path.name])}
        for name in names:
            index[name].append(picture)
    return index


def _listed(table: NamedArray, index: dict[str, list[Source]], data: Data) -> Iterator[NamedArray]:
    """Yield the pictures that `table` names, as a set for each part that they are in."""
    assert table.ids
    names = table.ids.values
    matches = [_meant(name, table, index) for name in names]
    if not any(matches):
        return
    table = _label_column(table, data)
    labels, rows_in = table.values.astype(str).tolist(), defaultdict(list)
    for row, (name, found) in enumerate(zip(names, matches, strict=True)):
        if len(found) != 1:
            raise UserError(
                f"{table.place(row)}: {len(found) or 'no'} pictures are named {name}; "
                "give one picture's path, or delete the row"
            )
        if (in_folder := folder_label(found[0])) is not None:
            if (label := label_in(labels[row])) >= 0 and label != in_folder:
                raise UserError(
                    f"{table.place(row)}: the label is {labels[row]}, and the picture is in a "
                    f"folder named {in_folder}; mend the table, or rename the folder"
                )
            if label >= 0 or are_unlabelled(np.array(labels[row])):
                labels[row] = str(in_folder)
        rows_in[table.part or part_of(str(found[0].plain_name.parent)) or ""].append(row)
    for part, rows in rows_in.items():
        variable, files = table.variable if table.part else part, [matches[row][0] for row in rows]
        values = np.array(labels)[rows]
        yield replace(table, variable=variable, values=values, ids=None, pictures=files)


def _label_column(table: NamedArray, data: Data) -> NamedArray:
    """Return the table with its labels alone."""
    columns = table.values.reshape(len(table.values), -1).T
    headings = table.columns or tuple(f"number {n + 1}" for n in range(len(columns)))
    places = {"first": 0, "last": len(columns) - 1} | {h.lower(): n for n, h in enumerate(headings)}
    found = [n for n, heading in enumerate(headings) if is_label_heading(heading)]
    found = found or [n for n, column in enumerate(columns) if _repeats(column.tolist())]
    if (given := places.get(str(data.label_column).lower())) is not None:
        found = [given]
    if len(columns) > 1 and len(found) != 1:
        raise NeedsSetting(
            f"cannot tell which column of {table.file} holds the labels; "
            "head it `label`, or set data.label_column to first, last or its name"
        )
    [place] = found or [0]
    skipped = [*table.skipped, *(heading for heading in headings if heading != headings[place])]
    how = (
        f"picture files, labelled by its column {headings[place]}"
        if table.columns
        else "a list of picture files"
    )
    return replace(table, values=columns[place], skipped=tuple(skipped), labelled_by=how)


def _meant(name: str, table: NamedArray, index: dict[str, list[Source]]) -> list[Source]:
    """The table may have been written in another folder, or on another machine."""
    parts = PurePosixPath(plain_id(name).lower().replace("\\", "/")).parts
    endings = ("/".join(parts[n:]) for n in range(len(parts)))
    found = next((index[ending] for ending in endings if ending in index), [])
    if len(parts) > 1 and len(found) == 1 or not table.part:
        return found
    by_part = [(part_of(str(picture.plain_name.parent)), picture) for picture in found]
    same, unmarked = ([p for its, p in by_part if its == part] for part in (table.part, None))
    return same or unmarked or (found if PurePosixPath(name).suffix else [])
