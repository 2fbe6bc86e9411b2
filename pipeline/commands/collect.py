"""Cuts the digits out of a sheet, and files them as the user's own training and test pictures."""

import hashlib
import re
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.private_data import keep_out_of_git
from pipeline.base.workspace import Workspace
from pipeline.commands.collection import add_sheet, adding_to, own_folder
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.preparing.fitting import picture_of
from pipeline.photos.decoding import Picture
from pipeline.reader.drawing import with_boxes
from pipeline.reader.reading import Found, read


def run(photo: Path, text: str | None) -> None:
    folder, written = own_folder(), None if text is None else _rows_in(text)
    if not photo.is_file():
        raise UserError(f"there is no file {photo}")
    keep_out_of_git(photo)
    picture = picture_of(Source.on_disk(str(photo), photo))
    reading = read(picture)
    rows = reading.rows if written else _without_scraps(reading.rows)
    try:
        labels = _labels(rows, written)
    except UserError as error:
        shown = _shown(photo, picture, reading.digits)
        raise UserError(
            f"{photo}: {error}. Nothing was added; {shown} shows what was read"
        ) from None

    digits = [found for row in rows for found in row]
    with adding_to(folder):
        filed = add_sheet(folder, digits, labels)
    labelled = []
    for found, label, path in zip(digits, labels, filed.paths, strict=True):
        labelled.append(found._replace(digit=label, is_sure=found.digit == label))
        if path and found.digit != label:
            print(f"{path} looks like a {found.digit}; delete it if it is no {label}")
    print(filed.summary(folder))
    print(f"{_shown(photo, picture, labelled)} shows what was cut.")
    if any(filed.paths):
        print("`dvc repro` trains on them.")


def _rows_in(text: str) -> list[list[int]]:
    if not re.fullmatch(r"[0-9\s/]*[0-9][0-9\s/]*", text):
        raise UserError('--text takes digits, with / between rows, as in --text "2027 / 31415"')
    rows = (re.findall("[0-9]", row) for row in re.split(r"[/\n]", text))
    return [list(map(int, row)) for row in rows if row]


def _without_scraps(rows: list[list[Found]]) -> list[list[Found]]:
    """Where no text gives the count, a smudge would be filed as its row's digit."""
    return list(filter(None, ([found for found in row if found.likeness > 0.2] for row in rows)))


def _labels(rows: list[list[Found]], written: list[list[int]] | None) -> list[int]:
    if written is None:
        if len(rows) != 10:
            raise UserError(
                f"it has {len(rows)} rows of digits, not 10; write a row for each digit from 0 to "
                "9, or say what is written with --text"
            )
        written = [[digit] * len(row) for digit, row in enumerate(rows)]
    if len(rows) != len(written):
        raise UserError(f"it has {len(rows)} rows of digits, and --text has {len(written)}")
    for number, (row, labels) in enumerate(zip(rows, written, strict=True), 1):
        seen = [found.digit for found in row]
        agreeing = sum(a == b for a, b in zip(seen, labels, strict=False))
        if len(seen) != len(labels) or 2 * agreeing < len(seen):
            advice = (
                "leave more room between the digits, or mend --text"
                if len(seen) != len(labels)
                else "if it is misread, mix the digits in each row, and give them with --text"
            )
            raise UserError(f"row {number} reads {_typed(seen)}, not {_typed(labels)}; {advice}")
    return [label for labels in written for label in labels]


def _typed(digits: list[int]) -> str:
    return "".join(map(str, digits))


def _shown(photo: Path, picture: Picture, digits: list[Found]) -> Path:
    content = with_boxes(picture, digits)
    name = f"{photo.stem}-{hashlib.sha256(content).hexdigest()[:6]}.png"  # so none is replaced
    path = Workspace().data / "collected" / name
    write_bytes(path, content)
    return path
