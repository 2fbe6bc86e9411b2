"""Decides which of the files under `data.path` are needed, and reads them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import NamedArray, Unread, could_be_pictures
from pipeline.datasets.formats.catalogue import SUPPORTED, Format, by_suffix, format_of, read
from pipeline.datasets.formats.picture_files import folder_label, picture_sets
from pipeline.datasets.formats.sources import Source, find_sources
from pipeline.datasets.names import SHARD, listed, means_labels, part_of
from pipeline.settings.schema import Data


def read_arrays(data: Data) -> tuple[list[NamedArray], list[Unread]]:
    """Return the arrays, of which at least one holds pictures, and what was left unread."""
    sources = find_sources(Path(data.path))
    settings = data.train_images, data.train_labels, data.test_images, data.test_labels
    named = [(name or "").rsplit(":", 1)[0] for name in settings]
    formats = {
        source: format
        for source in sources
        if (format := format_of(source, len(sources) == 1 or source.name in named))
    }
    pictures = [source for source in sources if source.is_picture]
    needed = _needed(formats, pictures, named)
    if len(sources) > 1:
        _check_shards(source.name for source in needed if source.name not in named)

    found = [item for source in needed for item in read(source, formats[source])]
    arrays = [item for item in found if isinstance(item, NamedArray)]
    for array in arrays:
        if not array.values.size and not array.variable:
            raise UserError(f"{array} holds no pictures or labels; it needs rows of numbers")
    arrays = picture_sets(pictures, [a for a in arrays if a.values.size and a.values.ndim], data)
    used = {*needed, *(picture for array in arrays for picture in array.pictures)}
    unread = [item for item in found if isinstance(item, Unread)] + [
        Unread(source.name, formats.get(source, Format("")).refusal, _is_data(source, formats))
        for source in sources
        if source not in used and source.plain_name.suffix != ".md"
    ]
    if not any(map(could_be_pictures, arrays)):
        raise _no_pictures(sources, unread, arrays, data.path)
    return arrays, unread


def _is_data(source: Source, formats: dict[Source, Format]) -> bool:
    """Kaggle's example of a submission is not, because its labels are made up."""
    return source in formats and "submission" not in source.plain_name.name


def _needed(
    formats: dict[Source, Format], pictures: list[Source], named: list[str]
) -> list[Source]:
    """Leave out a file whose place is taken, so that it costs no time and cannot fail the run."""
    is_alone = len(formats) == 1 and not pictures
    # A file with the suffix of a format that is read must be read, even to be refused.
    readable = {s for s, kind in formats.items() if kind.module or (by_suffix(s) or kind).module}
    readable = {source for source in readable if is_alone or _is_data(source, formats)}
    files = [source for source in formats if source.name in named or source in readable]
    train_is_named, _, test_is_named, _ = (any(s.name == name for s in files) for name in named)
    folders = {str(p.plain_name.parent) for p in pictures if folder_label(p) is not None}
    has_training_set = "train" in map(part_of, [*folders, *(source.name for source in files)])
    taken = {"train": train_is_named, "test": test_is_named}
    taken_if_unmarked = train_is_named or has_training_set
    return [
        source
        for source in files
        if source.name in named
        or means_labels(source.name)
        or not (taken.get(part) if (part := part_of(source.name)) else taken_if_unmarked)
    ]


def _check_shards(names: Iterable[str]) -> None:
    """Without one of its files, a set would be scored or trained on in part."""
    sets = defaultdict(list)
    for name in names:
        if match := SHARD.search(name):
            sets[SHARD.sub("", name)].append((int(match[1] or match[3]), int(match[2] or 0), name))
    for shards in sets.values():
        numbers, totals, files = zip(*sorted(shards), strict=True)
        first = 1 if numbers[0] and numbers[-1] == totals[0] else 0  # some count from 1
        expected = range(first, first + (max(totals) or numbers[-1] + 1))
        if missing := sorted(set(expected) - set(numbers)):
            raise UserError(
                f"shard {missing[0]} is missing from the set that has {files[0]}; fetch it, "
                "or set data.path to one file to use that alone"
            )
        if len(numbers) > len(expected):
            raise UserError(f"the set that has {files[0]} has a shard twice; remove the older one")


def _no_pictures(
    sources: list[Source], unread: list[Unread], arrays: list[NamedArray], path: str
) -> UserError:
    if len(sources) == 1:
        with sources[0].open():  # it may be an error page or the like
            pass
    if refused := next((item for item in unread if item.reason), None):
        return UserError(f"{refused.name} {refused.reason}")
    if pictures := [source.name for source in sources if source.is_picture]:
        return UserError(
            f"{path} holds pictures with no labels ({listed(pictures)}); put them in a folder for "
            "each class, or add a CSV file with a picture's name and its label on each row"
        )
    if arrays:
        found = listed([f"{a} ({'x'.join(map(str, a.values.shape))})" for a in arrays])
        return UserError(f"{path} holds no pictures, only {found}; name the folder that has them")
    return UserError(f"{path} holds nothing that convert reads: {SUPPORTED}")
