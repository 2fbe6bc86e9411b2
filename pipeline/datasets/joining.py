"""Pictures and labels that are stored apart, put together."""

from dataclasses import replace

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import Labels, Pair, Pictures, bare_images
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.names import listed, numbers_in, plain_id
from pipeline.datasets.shards import shard_number


def joined_by_id(array: NamedArray, labels: Labels) -> Labels:
    """Where both tables name their rows, they are matched by name and not by position."""
    if not (array.ids and labels.source.ids):
        return labels
    ours, theirs = (list(map(plain_id, ids.values)) for ids in (array.ids, labels.source.ids))
    if ours == theirs:
        return labels
    rows = {name: row for row, name in enumerate(theirs)}
    missing = [n for n, name in enumerate(ours) if name not in rows]
    if array.ids.is_index or labels.source.ids.is_index:
        if missing:  # the two were numbered apart, which says nothing
            return labels
        raise UserError(
            f"{array} and {labels.source} number their rows in different orders; head both "
            "columns `id` to match rows by number, or delete one to match them by position"
        )
    if missing:
        raise UserError(
            f"{array.place(missing[0])}: {labels.source} has no label for the id "
            f"{ours[missing[0]]}; add it, or delete an id column to match rows by position"
        )
    for table, ids in (array, ours), (labels.source, theirs):
        last = {name: row for row, name in enumerate(ids)}
        if len(last) < len(ids):
            row = next(row for row, name in enumerate(ids) if last[name] != row)
            raise UserError(f"{table.place(row)}: the id {ids[row]} comes again; mend one of them")
    order, lines = [rows[name] for name in ours], labels.source.lines
    source = replace(labels.source, lines=None if lines is None else lines[order])
    return Labels(labels.values[order], source)


def joined_classes(arrays: list[NamedArray]) -> Pair | None:
    """An array for each class, such as `train0` to `train9`, or `threes` and `fives`."""
    classes = numbers_in(list(map(str, arrays)))
    if not classes or len(arrays) < 2 or shard_number(arrays[0].file) is not None:
        return None
    # Files or cells numbered 1, 2, 3 are more likely to be the pieces of one set.
    count_up = min(classes) <= 1 and max(classes) - min(classes) == len(classes) - 1 < 9
    if count_up and (arrays[0].file != arrays[1].file or "{" in arrays[0].variable):
        return None
    classes, arrays = sorted(classes), [arrays[n] for n in np.argsort(classes)]
    stacks = [images for array in arrays if (images := bare_images(array)) is not None]
    if len(stacks) < len(arrays):
        return None
    if len({images.shape[1:] for images in stacks}) > 1:
        raise UserError(f"the pictures in {listed(arrays)} differ in size; make them one size")
    name = f"{arrays[0].variable} to {arrays[-1].variable or arrays[-1].file}".removeprefix(" ")
    whole = NamedArray(arrays[0].file, name, np.concatenate(stacks))
    labels = np.repeat(classes, list(map(len, stacks)))
    return Pair(Pictures(whole.values, whole, "an array for each class"), Labels(labels, whole))


def joined_files(pairs: list[Pair]) -> Pair:
    """Picture files as one set, so that their sizes are judged together."""
    if len(pairs) == 1:
        return pairs[0]
    sources = [pair.pictures.source for pair in pairs]
    labels = np.concatenate([pair.labels.values for pair in pairs])
    files = [picture for source in sources for picture in source.pictures]
    names = {pair.labels.source.class_names for pair in pairs}
    if len(names) > 1:
        raise UserError(f"{listed(sources)} have different classes; use one of them")
    whole = NamedArray(listed(sources), "", labels, class_names=names.pop(), pictures=files)
    return Pair(pairs[0].pictures._replace(source=whole), Labels(labels, whole))
