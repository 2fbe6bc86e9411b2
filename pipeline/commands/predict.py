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
from pipeline.base.preparation import Preparation
from pipeline.commands.inputs import Inputs, files_in
from pipeline.commands.overwriting import check_outputs
from pipeline.configuration.data_options import data_settings
from pipeline.datasets.for_networks import load_unlabelled
from pipeline.datasets.names import listed
from pipeline.datasets.picture_sets import picture_ids
from pipeline.datasets.preparing import prepared_file
from pipeline.network.answers import answers, class_name
from pipeline.network.model import Network
from pipeline.network.prediction import seen_by
from pipeline.network.weights.files import load_network
from pipeline.reader.drawing import png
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
    batch = _Batch(network.preparation, data)
    for path in paths:
        batch.add(path)
    side = network.preparation.side
    images = np.array(batch.images, np.uint8).reshape(-1, side, side)
    records = [a | b for a, b in zip(batch.origins, _answers(network, images), strict=True)]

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
        for record in records:
            if not submission or record["digit"] is None:
                print(_line(record))
        if submission:
            print(f"Wrote {len(records):,} rows to {submission}")
    if batch.failed or any(record["digit"] is None for record in records):
        sys.exit(1)


class _Batch(Inputs):
    """Gathers pictures for the network."""

    def __init__(self, preparation: Preparation, data: Data) -> None:
        super().__init__()
        self._preparation, self._data = preparation, data
        self.origins: list[Record] = []
        self.images: list[Pixels] = []
        self.several_sets: list[str] = []  # of one file, such as its training and test pictures

    def add(self, path: Path) -> None:
        for picture in self.pictures_in(path, self._add_tables):
            with self.going_on():
                self.images.append(prepared_file(picture, self._preparation, self._data))
                self.origins.append({"file": picture.name})

    def _add_tables(self, path: Path) -> None:
        tables = list(load_unlabelled(replace(self._data, path=str(path)), self._preparation))
        if len({array.part for array, _ in tables}) > 1:
            self.several_sets += (str(array) for array, _ in tables)
        for array, images in tables:
            self.images.extend(images)
            file = (path.parent / str(array)).as_posix()
            ids = array.ids.values if array.ids and not array.ids.is_index else None
            for n in range(len(images)):
                self.origins.append({"file": file, "row": n + 1} | ({"id": ids[n]} if ids else {}))


def _answers(network: Network, images: Pixels) -> Iterator[Record]:
    found = answers(network, images)
    for digit, score in zip(found.digits(), found.outputs.max(axis=1).tolist(), strict=True):
        record: Record = {"digit": digit, "confidence": None if digit is None else round(score, 4)}
        yield record | ({"name": name} if (name := class_name(network, digit)) else {})


def _submission_rows(batch: _Batch, records: list[Record]) -> list[tuple[str, int | None]]:
    """A table's own ids, the numbers in the pictures' names, or else positions from 1."""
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
    rows = [(name, record["digit"]) for name, record in zip(ids, records, strict=True)]
    return sorted(rows, key=lambda row: (len(row[0]), row[0])) if of_files else rows


def _line(record: Record) -> str:
    place = record["file"] + (f", row {record['row']}" if "row" in record else "")
    if record["digit"] is None:
        return f"{place}: no digit found"
    return f"{place}: {record.get('name', record['digit'])} ({record['confidence']:.0%})"
