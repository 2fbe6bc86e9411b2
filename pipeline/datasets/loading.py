"""From `data.path` to digits."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.datasets.formats import SUPPORTED, read, reader_for
from pipeline.datasets.labels import as_numbers, counts_from_one_to_ten, stray_label
from pipeline.datasets.names import Named, means_labels, part_of
from pipeline.datasets.pairing import Pair, pair_up
from pipeline.datasets.pixels import as_pixels, lies_on_its_side
from pipeline.datasets.sources import Source, find_sources
from pipeline.settings import Data

Say = Callable[[str], None]

_PICTURES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".pgm",
    ".pbm",
    ".ppm",
    ".webp",
)
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".p", ".joblib")


def load_dataset(
    data: Data, say: Say, draw: Callable[[Digits], str]
) -> tuple[Digits, Digits | None]:
    """The training digits and, if the files hold any, the test digits.

    `draw` saves a sheet of examples and returns its name, for questions that a look will settle.
    """
    with ExitStack() as open_archives:
        sources = find_sources(Path(data.path), open_archives)
        arrays, unread = _read(sources, data)
    train_pairs, test_pairs = pair_up(arrays, data, say)
    pairs = train_pairs + test_pairs
    roles = ["training"] * len(train_pairs) + ["test"] * len(test_pairs)
    pieces = [_digits(pair, role, data, say) for pair, role in zip(pairs, roles, strict=True)]
    if unused := unread + _unused(arrays, pairs):
        say(
            f"Not used: {', '.join(unused[:8])}"
            + (f" and {len(unused) - 8:,} more" if unused[8:] else "")
        )
    _check_together(pairs, pieces, data, draw)
    train, test = pieces[: len(train_pairs)], pieces[len(train_pairs) :]
    return _joined(train), _joined(test) if test else None


def _read(sources: list[Source], data: Data) -> tuple[list[Named], list[str]]:
    """The arrays, and the names of the files that were left unread."""
    settings = data.train_images, data.train_labels, data.test_images, data.test_labels
    train_file, _, test_file, _ = named = [
        next((s for s in sources if name and name.rsplit(":", 1)[0] == s.name), None)
        for name in settings
    ]
    pictures = {
        s
        for s in sources
        if s.plain_name.suffix in _PICTURES and s.plain_name.parent.name.isdecimal()
    }
    readers = {
        source: reader
        for source in sources
        if source not in pictures
        and (reader := reader_for(source, len(sources) == 1 or source in named))
    }
    if not readers and not pictures:
        raise _nothing_to_read(sources, data)

    has_training_file = any(part_of(source.name) == "train" for source in [*readers, *pictures])
    settled = {"train": train_file, "test": test_file, None: train_file or has_training_file}
    wanted = {
        source: reader
        for source, reader in readers.items()
        if source in named or means_labels(source.name) or not settled.get(part_of(source.name))
    }
    arrays = [array for source, reader in wanted.items() for array in read(source, reader)]
    if pictures:
        from pipeline.datasets.pictures import read_class_folders

        arrays += read_class_folders([source for source in sources if source in pictures])
    if empty := next(
        (array for array in arrays if not array.values.size and not array.variable), None
    ):
        raise UserError(f"{empty} holds no pictures or labels; fetch it again")
    unread = [
        s.name
        for s in sources
        if s not in wanted and s not in pictures and s.plain_name.suffix != ".md"
    ]
    return [array for array in arrays if array.values.size and array.values.ndim], unread


def _nothing_to_read(sources: list[Source], data: Data) -> UserError:
    if len(sources) == 1:
        with sources[0].open():  # it may be an error page or the like
            pass
    if pickle := next((s for s in sources if s.plain_name.suffix in _PICKLES), None):
        return UserError(
            f"{pickle.name} is a pickle, which could run code and is never read; use {SUPPORTED}"
        )
    return UserError(f"data.path ({data.path}) holds nothing that convert reads: {SUPPORTED}")


def _unused(arrays: list[Named], pairs: list[Pair]) -> list[str]:
    used = [
        source for pair in pairs for source in (pair.images_from, pair.labels_from, *pair.parts)
    ]
    columns = [f"{array} column {name}" for array in used for name in array.skipped]
    return [str(array) for array in arrays if array not in used] + list(dict.fromkeys(columns))


def _digits(pair: Pair, role: str, data: Data, say: Say) -> Digits:
    count, side, _ = pair.images.shape
    labels = "" if pair.labels_from is pair.images_from else f", labels from {pair.labels_from}"
    origin = f"{pair.images_from} ({pair.layout}{labels})"
    say(f"Read {count:,} {role} pictures of {side}x{side} from {origin}")
    return Digits(
        as_pixels(pair.images, pair.images_from, data, say),
        as_numbers(pair.labels, pair.labels_from, data.labels),
    )


def _check_together(
    pairs: list[Pair], pieces: list[Digits], data: Data, draw: Callable[[Digits], str]
) -> None:
    first = pairs[0]
    for pair, digits in zip(pairs, pieces, strict=True):
        if pair.images.shape[1] != first.images.shape[1]:
            raise UserError(
                f"the pictures in {pair.images_from} and {first.images_from} differ in size; "
                "use one size"
            )
        if data.labels == "auto" and (stray := stray_label(digits.labels)) is not None:
            raise UserError(
                f"{pair.labels_from.place(stray)}: the label {digits.labels[stray]} is far "
                "from all the others; mend it, or set data.labels to as_is"
            )
    # Both questions at once, where there are two, to spare the user a second run.
    for pair, digits in zip(pairs, pieces, strict=True):
        questions = []
        if data.labels == "auto" and counts_from_one_to_ten(digits.labels) and pair is first:
            questions.append(
                f"the labels in {pair.labels_from} run from 1 to 10: set data.labels to "
                "ten_is_zero if 10 means 0, to minus_one if each is its digit + 1, or to as_is"
            )
        if data.orientation == "auto" and lies_on_its_side(digits.images):
            questions.append(
                f"the pictures in {pair.images_from} seem to lie on their side: set "
                "data.orientation to transposed to turn them, or to upright to leave them"
            )
        if questions:
            raise UserError(f"{'; and '.join(questions)}; look at {draw(digits)}")


def _joined(pieces: list[Digits]) -> Digits:
    return (
        pieces[0] if len(pieces) == 1 else Digits(*map(np.concatenate, zip(*pieces, strict=True)))
    )
