"""From `data.path` to digits."""

from collections.abc import Callable

import numpy as np

from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.datasets.labels import as_numbers, counts_from_one_to_ten, stray_label
from pipeline.datasets.names import Named, listed
from pipeline.datasets.pairing import Pair, pair_up
from pipeline.datasets.pixels import as_pixels, orientation_question
from pipeline.datasets.reading import read_arrays
from pipeline.settings.schema import Data

Say = Callable[[str], None]
Draw = Callable[[Digits], str]


def load_dataset(
    data: Data, say: Say, draw: Draw, photo_side: int | None = None, allow_blanks: bool = False
) -> tuple[Digits, Digits | None]:
    """The training digits and, if the files hold any, the test digits.

    `draw` saves a sheet of examples and returns its name, for questions that a look will settle.
    """
    arrays, unread = read_arrays(data, photo_side)
    if blanks := [name for array in arrays for name in array.blanks]:
        if not allow_blanks:
            raise UserError(f"no digit found in {listed(blanks)}; crop it closer, or remove it")
        say(f"No digit found in {listed(blanks)}")
    train_pairs, test_pairs = pair_up(arrays, data, say)
    pairs = train_pairs + test_pairs
    roles = ["training " if test_pairs else ""] * len(train_pairs) + ["test "] * len(test_pairs)
    pieces = [_digits(pair, role, data, say) for pair, role in zip(pairs, roles, strict=True)]
    if unused := unread + _unused(arrays, pairs):
        say(f"Not used: {listed(unused)}")
    _check_together(pairs, pieces, data, draw)
    train, test = pieces[: len(train_pairs)], pieces[len(train_pairs) :]
    return _joined(train), _joined(test) if test else None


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
    if pair.images_from.file.endswith("*"):  # a folder for each class
        origin = f"{data.path}/{pair.images_from.file} ({pair.images_from.variable})"
    say(f"Read {count:,} {role}pictures of {side}x{side} from {origin}")
    return Digits(
        as_pixels(pair.images, pair.images_from, data, say),
        as_numbers(pair.labels, pair.labels_from, data.labels),
    )


def _check_together(pairs: list[Pair], pieces: list[Digits], data: Data, draw: Draw) -> None:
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
        if question := orientation_question(digits.images, pair.images_from, data):
            questions.append(question)
        if questions:
            raise UserError(f"{'; and '.join(questions)}; look at {draw(digits)}")


def _joined(pieces: list[Digits]) -> Digits:
    return (
        pieces[0] if len(pieces) == 1 else Digits(*map(np.concatenate, zip(*pieces, strict=True)))
    )
