"""Scores a network on any labelled data."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.configuration.data_options import data_settings
from pipeline.datasets.converting import Question
from pipeline.datasets.for_networks import load_held_out
from pipeline.datasets.sheet import example_sheet
from pipeline.network import scores
from pipeline.network.answers import all_scores, answers, confusion_with_blanks
from pipeline.network.weights.files import load_network

_MOST_SHOWN = 30


def run(path: Path, model: Path, as_json: bool, as_is: bool, overrides: Sequence[str]) -> None:
    network = load_network(model)
    if not path.exists():
        raise UserError(f"there is no file or folder {path}")
    data = data_settings(path, [*overrides, *["data.framing=as_is"] * as_is])
    try:
        digits, places, notes = load_held_out(data, network.preparation, network.sizes[-1])
    except Question as question:
        hint = "this command takes a setting as -S data.KEY=VALUE"
        raise UserError(f"{question}; look at {_drawn(question.digits)} ({hint})") from None
    print(*notes, sep="\n", file=sys.stderr)

    found, folder = answers(network, digits.images), path if path.is_dir() else path.parent
    matrix = confusion_with_blanks(network, digits.labels, found.labels)
    mistakes = [
        {"picture": (folder / place).as_posix(), "label": label, "digit": digit}
        for place, label, digit in zip(places, digits.labels.tolist(), found.digits(), strict=True)
        if digit != label
    ]
    if as_json:
        print(json.dumps(all_scores(matrix) | {"mistakes": mistakes}))
        return
    for mistake in mistakes[:_MOST_SHOWN]:
        print(_line(mistake))
    if len(mistakes) > _MOST_SHOWN:
        print(f"and {len(mistakes) - _MOST_SHOWN:,} more mistakes, which --json lists")
    print(scores.table(matrix))


def _line(mistake: dict[str, Any]) -> str:
    answer = "no digit found" if mistake["digit"] is None else f"read as {mistake['digit']}"
    return f"{mistake['picture']}: labelled {mistake['label']}, {answer}"


def _drawn(digits: Digits) -> str:
    with NamedTemporaryFile(prefix="examples-", suffix=".png", delete=False) as file:
        file.write(example_sheet(digits))
    return file.name
