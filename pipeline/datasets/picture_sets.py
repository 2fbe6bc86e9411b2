"""Labels for picture files: from the folders that they are in, or from a table that lists them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.names import label_in, number_named, part_of, plain_id
from pipeline.datasets.sources import Source


def folder_label(picture: Source) -> int | None:
    return number_named(picture.plain_name.parent.name)


def picture_sets(pictures: list[Source], arrays: list[NamedArray]) -> list[NamedArray]:
    """`arrays` with the labelled pictures added, in place of any tables that list them."""
    lists = [a for a in arrays if a.ids and not a.ids.is_index and a.values.size == len(a.values)]
    index = _index(pictures) if lists else {}
    sets = {table: list(_listed(table, index)) for table in lists}
    taken = {picture for found in sets.values() for array in found for picture in array.pictures}
    rest = [picture for picture in pictures if picture not in taken]
    return [new for old in arrays for new in sets.get(old) or [old]] + list(_class_folders(rest))


def picture_ids(names: Sequence[str]) -> list[str]:
    """The number in each name, where that is all that varies; otherwise the name."""
    paths = list(map(PurePosixPath, names))
    pieces = [re.fullmatch(r"(.*?)(\d+)(\D*)", path.stem) for path in paths]
    numbers = [str(int(piece[2])) for piece in pieces if piece]
    are_alike = len({(piece[1], piece[3]) for piece in pieces if piece}) == 1
    options = numbers if are_alike else [], [path.name for path in paths]
    return next((ids for ids in options if len(set(ids)) == len(names)), list(names))


def _class_folders(pictures: list[Source]) -> Iterator[NamedArray]:
    """A set for each folder that holds folders named 0, 1, 2 and so on."""
    sets = defaultdict(list)
    for picture in pictures:
        if (label := folder_label(picture)) is not None:
            path = PurePosixPath(picture.name)
            order = label, len(path.name), path.name  # so that 9.png comes before 10.png
            sets[str(path.parent.parent / "*")].append((order, picture))
    for folder, members in sets.items():
        orders, files = zip(*sorted(members, key=lambda member: member[0]), strict=True)
        yield NamedArray(folder, "", np.array([label for label, *_ in orders]), pictures=files)


def _index(pictures: list[Source]) -> dict[str, list[Source]]:
    """The pictures under each name by which a table may mean them."""
    index = defaultdict(list)
    for picture in pictures:
        path = picture.plain_name
        names = {"/".join(path.parts[n:]) for n in range(len(path.parts))}
        if folder_label(picture) is None:  # a bare id is too weak to outrank a class folder
            names |= {path.stem, *picture_ids([path.name])}
        for name in names:
            index[name].append(picture)
    return index


def _listed(table: NamedArray, index: dict[str, list[Source]]) -> Iterator[NamedArray]:
    """The pictures that `table` names: a set for each part that they are in."""
    assert table.ids
    matches = [_meant(name, table, index) for name in table.ids.values]
    if not any(matches):
        return
    labels, rows_in = table.values.ravel().astype(str).tolist(), defaultdict(list)
    for row, (name, found) in enumerate(zip(table.ids.values, matches, strict=True)):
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
            labels[row] = str(in_folder)
        rows_in[table.part or part_of(str(found[0].plain_name.parent)) or ""].append(row)
    for part, rows in rows_in.items():
        values, files = np.array(labels)[rows], [matches[row][0] for row in rows]
        yield NamedArray(table.file, table.variable if table.part else part, values, pictures=files)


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
