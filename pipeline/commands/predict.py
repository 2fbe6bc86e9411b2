"""Reads the digits in pictures and tables."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes, write_csv
from pipeline.commands.inputs import Inputs, answer_record, data_settings, files_in
from pipeline.commands.overwriting import check_outputs
from pipeline.datasets.formats.picture_files import picture_ids
from pipeline.datasets.loading import load_unlabelled
from pipeline.datasets.names import listed
from pipeline.datasets.preparing.fitting import NO_DIGIT, prepared_file
from pipeline.datasets.preparing.sets import Target
from pipeline.network.model import Network
from pipeline.network.prediction import logits, outputs, seen_by
from pipeline.network.weights.storage import load_network
from pipeline.photos.decoding import png
from pipeline.settings.schema import Data

Record = dict[str, Any]


def run(
    paths: Sequence[Path],
    model: Path,
    as_json: bool,
    as_is: bool,
    overrides: Sequence[str],
    save_inputs: Path | None,
    submission: Path | None,
) -> None:
    network = load_network(model)
    if submission:
        check_outputs("--submission", [submission], model, files_in(paths))
    data = data_settings(Path(), [*overrides, *["data.framing=as_is"] * as_is])
    batch = _Batch(Target.of(network), data)
    for path in paths:
        batch.add(path)
    side = network.preparation.side
    images = np.array(batch.images, np.uint8).reshape(-1, side, side)
    answers = _answers(network, images, batch.doubts)
    records = [a | b for a, b in zip(batch.origins, answers, strict=True)]

    if submission:
        write_csv(submission, [("ImageId", "Label"), *_submission_rows(batch, records)])
    if save_inputs:
        # Numbered, so that two pictures with one name stay apart.
        stems = (Path(record["file"]).stem for record in records)
        files = [save_inputs / f"{n}-{stem}-seen.png" for n, stem in enumerate(stems, 1)]
        check_outputs("--save-inputs", files, model, files_in(paths))
        for file, image in zip(files, seen_by(network, images), strict=True):
            write_bytes(file, png(image))
    if as_json:
        print(json.dumps(records, indent=2))
    else:
        for n, record in enumerate(records):
            if not submission or n in batch.doubts:
                print(_line(record, batch.doubts.get(n)))
        if submission:
            print(f"Wrote {len(records):,} rows to {submission}")
    if batch.failed or batch.doubts:
        sys.exit(1)


class _Batch(Inputs):
    """Gathers pictures for the network."""

    def __init__(self, target: Target, data: Data) -> None:
        super().__init__()
        self._target, self._data = target, data
        self.origins: list[Record] = []
        self.images: list[Pixels] = []
        self.doubts: dict[int, str] = {}  # why a photo has no answer, by its position
        self.several_sets: list[str] = []  # of one file, such as its training and test pictures

    def add(self, path: Path) -> None:
        for picture in self.pictures_in(path, self._add_tables):
            with self.going_on():
                side = self._target.preparation.side
                if (image := prepared_file(picture, self._target.preparation, self._data)) is None:
                    image = np.zeros((side, side), np.uint8)
                    self.doubts[len(self.images)] = NO_DIGIT
                self.images.append(image)
                self.origins.append({"file": picture.name})

    def _add_tables(self, path: Path) -> None:
        notes: list[str] = []
        tables = list(load_unlabelled(replace(self._data, path=str(path)), self._target, notes))
        for note in notes:
            print(note, file=sys.stderr)
        if len({array.part for array, _ in tables}) > 1:
            self.several_sets += (str(array) for array, _ in tables)
        for array, (images, doubts) in tables:
            self.doubts |= {len(self.images) + n: reason for n, reason in doubts.items()}
            self.images.extend(images)
            file = (path.parent / str(array)).as_posix()
            ids = array.ids.values if array.ids and not array.ids.is_index else None
            for n in range(len(images)):
                self.origins.append({"file": file, "row": n + 1} | ({"id": ids[n]} if ids else {}))


def _answers(network: Network, images: Pixels, doubts: dict[int, str]) -> Iterator[Record]:
    z, labels = logits(network, images), network.preparation.labels
    found = zip(z.argmax(axis=1).tolist(), outputs(network, z).max(axis=1).tolist(), strict=True)
    for n, (output, score) in enumerate(found):
        answer = answer_record(labels, None if n in doubts else output)
        yield {"digit": None, "confidence": None if n in doubts else round(score, 4)} | answer


def _submission_rows(batch: _Batch, records: list[Record]) -> list[tuple[str, Any]]:
    """Return each answer under its table's id, the number in its file's name, or its position."""
    if batch.failed:
        raise UserError("the submission is not written, because it would lack those pictures")
    if batch.several_sets:
        raise UserError(
            f"a submission is for one set, not {listed(batch.several_sets)}; "
            "choose it with -S data.test_images=NAME"
        )
    of_files = not any("row" in record for record in records)
    ids = [str(record.get("id", n)) for n, record in enumerate(records, 1)]
    ids = picture_ids([record["file"] for record in records]) if of_files else ids
    if len(set(ids)) < len(ids):
        raise UserError("some pictures share an id; give a submission one table with distinct ids")
    labels = (record.get("name", record["digit"]) for record in records)
    rows = list(zip(ids, labels, strict=True))
    return sorted(rows, key=lambda row: (len(row[0]), row[0])) if of_files else rows


def _line(record: Record, doubt: str | None) -> str:
    place = record["file"] + (f", row {record['row']}" if "row" in record else "")
    if doubt:
        return f"{place}: {doubt}"
    return f"{place}: {record.get('name', record['digit'])} ({record['confidence']:.0%})"
