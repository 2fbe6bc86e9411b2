"""Decides which of the files under `data.path` are needed, and reads them."""

from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import could_be_pictures
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.folders import find_sources
from pipeline.datasets.formats.catalogue import SUPPORTED, Format, by_suffix, format_of, read
from pipeline.datasets.names import listed, means_labels, part_of
from pipeline.datasets.picture_sets import folder_label, picture_sets
from pipeline.datasets.shards import check_shards
from pipeline.datasets.sources import Source
from pipeline.settings.schema import Data


def read_arrays(data: Data) -> tuple[list[NamedArray], list[str]]:
    """The arrays, of which one at least holds pictures, and the names of the files left unread."""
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
        check_shards(source.name for source in needed if source.name not in named)

    arrays = [array for source in needed for array in read(source, formats[source])]
    for array in arrays:
        if not array.values.size and not array.variable:
            raise UserError(f"{array} holds no pictures or labels; it needs rows of numbers")
    arrays = picture_sets(pictures, [a for a in arrays if a.values.size and a.values.ndim])
    if not any(map(could_be_pictures, arrays)):
        raise _no_pictures(sources, formats, arrays, data)
    used = {*needed, *(picture for array in arrays for picture in array.pictures)}
    return arrays, [s.name for s in sources if s not in used and s.plain_name.suffix != ".md"]


def _needed(
    formats: dict[Source, Format], pictures: list[Source], named: list[str]
) -> list[Source]:
    """Leave out a file whose place is taken, so that it costs no time and cannot fail the run."""

    def is_data(source: Source) -> bool:
        """Even where its content is refused, as a .mat file of Octave's text is."""
        if "submission" in source.plain_name.name:  # Kaggle's example, whose labels are made up
            return len(formats) == 1 and not pictures
        return bool(formats[source].module or (by_suffix(source) or formats[source]).module)

    files = [source for source in formats if source.name in named or is_data(source)]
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


def _no_pictures(
    sources: list[Source], formats: dict[Source, Format], arrays: list[NamedArray], data: Data
) -> UserError:
    for source, format in formats.items():
        if format.cure:
            read(source, format)  # which raises the cure
    if pictures := [source.name for source in sources if source.is_picture]:
        return UserError(
            f"{data.path} holds pictures with no labels ({listed(pictures)}); put them in folders "
            "named 0 to 9, or add a CSV file with a picture's name and its label on each row"
        )
    if arrays:
        found = listed([f"{a} ({'x'.join(map(str, a.values.shape))})" for a in arrays])
        return UserError(f"data.path holds no pictures, only {found}; set it to their folder")
    if len(sources) == 1:
        with sources[0].open():  # it may be an error page or the like
            pass
    return UserError(f"data.path ({data.path}) holds nothing that convert reads: {SUPPORTED}")
