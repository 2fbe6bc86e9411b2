"""Scores a network on any labelled data."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from pipeline.base.digits import Digits, class_name
from pipeline.base.errors import UserError
from pipeline.commands.inputs import SETTING_HINT, answer_record, data_settings
from pipeline.datasets.arrays import NeedsSetting
from pipeline.datasets.loading import load_held_out
from pipeline.datasets.overview import example_sheet
from pipeline.datasets.preparing.sets import Target
from pipeline.network import scores
from pipeline.network.weights.storage import load_network

_MOST_SHOWN = 30


def run(path: Path, model: Path, as_json: bool, as_is: bool, overrides: Sequence[str]) -> None:
    network = load_network(model)
    if not path.exists():
        raise UserError(f"there is no file or folder {path}")
    data = data_settings(path, [*overrides, *["data.framing=as_is"] * as_is])
    notes, names = list[str](), network.preparation.classes
    try:
        found, places = load_held_out(data, Target.of(network), notes)
    except NeedsSetting as question:
        sheet = f"; look at {_drawn(question.digits)}" if question.digits else ""
        raise UserError(f"{question}{sheet}{SETTING_HINT}") from None
    print(*notes, sep="\n", file=sys.stderr)

    predicted, matrix = scores.scored(network, found.digits, found.doubts)
    labels, folder = found.digits.labels.tolist(), path if path.is_dir() else path.parent
    mistakes, lines, known = [], [], network.preparation.labels
    for n in (predicted != found.digits.labels).nonzero()[0].tolist():
        picture = (folder / places[n]).as_posix()
        answer = None if n in found.doubts else int(predicted[n])
        label = answer_record(known, labels[n])
        mistake = {"picture": picture, "label": label["digit"], **answer_record(known, answer)}
        mistakes.append(mistake | ({"label_name": label["name"]} if "name" in label else {}))
        read = found.doubts[n] if answer is None else f"read as {class_name(names, answer)}"
        lines.append(f"{picture}: labelled {class_name(names, labels[n])}, {read}")
    if as_json:
        print(json.dumps(scores.all_scores(matrix, names) | {"mistakes": mistakes}))
        return
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [
            f"and {len(lines) - _MOST_SHOWN:,} more mistakes, which --json lists"
        ]
    print(*lines, scores.table(matrix, names), sep="\n")


def _drawn(digits: Digits) -> str:
    with NamedTemporaryFile(prefix="examples-", suffix=".png", delete=False) as file:
        file.write(example_sheet(digits))
    return file.name
