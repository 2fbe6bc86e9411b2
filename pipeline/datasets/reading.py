"""Decides which of the files under `data.path` are needed, and reads them."""

from contextlib import ExitStack
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.datasets.formats import SUPPORTED, Reader, is_class_picture, reader_for
from pipeline.datasets.names import Named, means_labels, part_of
from pipeline.datasets.sources import Source, find_sources
from pipeline.settings.schema import Data

_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".p", ".joblib")


def read_arrays(data: Data, photo_side: int | None = None) -> tuple[list[Named], list[str]]:
    """The arrays, and the names of the files that were left unread.

    With `photo_side`, the digit is looked for in every picture file, and fitted to that size.
    """
    with ExitStack() as open_archives:
        sources = find_sources(Path(data.path), open_archives)
        pictures = list(filter(is_class_picture, sources))
        readers = _needed(sources, pictures, data)
        if not readers and not pictures:
            raise _nothing_to_read(sources, data)
        arrays: list[Named] = []
        for source, reader in readers.items():
            with source.open() as file:
                arrays += reader(source.name, file)
        if pictures:
            from pipeline.datasets.pictures import read_class_folders

            arrays += read_class_folders(pictures, photo_side)
    for array in arrays:
        if not array.values.size and not array.variable:
            raise UserError(f"{array} holds no pictures or labels; fetch it again")
    read = {*readers, *pictures}
    unread = [s.name for s in sources if s not in read and s.plain_name.suffix != ".md"]
    return [array for array in arrays if array.values.size and array.values.ndim], unread


def _needed(sources: list[Source], pictures: list[Source], data: Data) -> dict[Source, Reader]:
    """Leave out a file whose place is taken, so that it costs no time and cannot fail the run."""
    settings = data.train_images, data.train_labels, data.test_images, data.test_labels
    named = [(name or "").rsplit(":", 1)[0] for name in settings]
    readers = {
        source: reader
        for source in sources
        if (reader := reader_for(source, len(sources) == 1 or source.name in named))
    }
    train_is_named, _, test_is_named, _ = (any(s.name == name for s in readers) for name in named)
    has_training_file = any(part_of(source.name) == "train" for source in [*readers, *pictures])
    taken = {"train": train_is_named, "test": test_is_named}
    taken_if_unmarked = train_is_named or has_training_file
    return {
        source: reader
        for source, reader in readers.items()
        if source.name in named
        or means_labels(source.name)
        or not (taken.get(part) if (part := part_of(source.name)) else taken_if_unmarked)
    }


def _nothing_to_read(sources: list[Source], data: Data) -> UserError:
    if len(sources) == 1:
        with sources[0].open():  # it may be an error page or the like
            pass
    if pickle := next((s for s in sources if s.plain_name.suffix in _PICKLES), None):
        return UserError(
            f"{pickle.name} is a pickle, which could run code and is never read; use {SUPPORTED}"
        )
    return UserError(f"data.path ({data.path}) holds nothing that convert reads: {SUPPORTED}")
