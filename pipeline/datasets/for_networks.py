"""Data files for a network that is already trained: to score it on, or to predict."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.datasets.arrangement import could_be_pictures, unlabelled
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.converting import for_predicting, for_scoring, joined
from pipeline.datasets.pairing import Contents, named_by
from pipeline.datasets.reading import read_arrays
from pipeline.settings.schema import Data


class Scored(NamedTuple):
    digits: Digits
    places: list[str]  # where the user finds each picture
    notes: list[str]


def load_held_out(data: Data, preparation: Preparation, outputs: int) -> Scored:
    """One part, and never two pooled: the test set, or else the validation set, or all there is."""
    notes: list[str] = []
    contents = Contents(data, notes)
    parts = {"training": contents.training(), "validation": contents.pairs("validation")}
    parts["test"] = contents.test()
    contents.note_unused()
    *others, (name, pairs) = ((name, pairs) for name, pairs in parts.items() if pairs)
    if others:
        notes.append(f"Scoring the {name} pictures only")
    digits = joined([for_scoring(pair, preparation, outputs, data, notes) for pair in pairs])
    places = [pictures.source.place(n) for pictures, _ in pairs for n in range(pictures.total)]
    return Scored(digits, places, notes)


def load_unlabelled(data: Data, preparation: Preparation) -> Iterator[tuple[NamedArray, Pixels]]:
    """Each array of pictures in the file, or the one that data.test_images names."""
    arrays, _ = read_arrays(data)
    if data.test_images:
        arrays = named_by("test_images", data.test_images, arrays)
    for array in filter(could_be_pictures, arrays):
        pictures = unlabelled(array, data.label_column, preparation.side)
        yield array, for_predicting(pictures, preparation, data)
