"""Reads the digits in pictures and tables."""

import io
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pipeline.base.arrays import Pixels
from pipeline.base.errors import FAILURES, UserError, one_line
from pipeline.base.files import write_bytes, write_csv
from pipeline.configuration.data_options import data_settings
from pipeline.datasets.formats import is_picture, reader_for
from pipeline.datasets.names import Named, listed
from pipeline.datasets.pictures import at_size, digit_or_blank, grey_of
from pipeline.datasets.pixels import as_pixels
from pipeline.datasets.sources import Source, find_sources
from pipeline.datasets.unlabelled import load_pictures
from pipeline.network.model import Network
from pipeline.network.prediction import features, logits, outputs
from pipeline.settings.schema import Data
from pipeline.weights.files import load_network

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
    batch = _Batch(network.preparation.side, as_is, overrides)
    for path in paths:
        batch.add(path)
    if submission and batch.failed:
        raise UserError(f"{submission} is not written, because its rows would be misnumbered")
    if submission and any(submission.resolve() == path.resolve() for path in [*paths, model]):
        raise UserError(f"--submission would overwrite {submission}; choose another name")
    images = np.array(batch.images, np.uint8).reshape(
        -1, network.preparation.side, network.preparation.side
    )
    records = [a | b for a, b in zip(batch.origins, _answers(network, images), strict=True)]

    if save_inputs:
        _save_inputs(features(network, images), records, save_inputs)
    if submission:
        rows = [(n, record["digit"]) for n, record in enumerate(records, 1)]
        write_csv(submission, [("ImageId", "Label"), *rows])
    if as_json:
        print(json.dumps(records, indent=2))
    elif submission:
        sys.stdout.writelines(_line(record) for record in records if record["digit"] is None)
        print(f"Wrote {len(records):,} rows to {submission}")
    else:
        sys.stdout.writelines(map(_line, records))
    if batch.failed or any(record["digit"] is None for record in records):
        sys.exit(1)


class _Batch:
    """Gathers pictures for the network. A bad file is reported, and the rest go on."""

    def __init__(self, side: int, as_is: bool, overrides: Sequence[str]) -> None:
        self._side, self._as_is, self._overrides = side, as_is, overrides
        self.origins: list[Record] = []
        self.images: list[Pixels] = []
        self.failed = False

    def add(self, path: Path) -> None:
        with self._going_on(), ExitStack() as open_archives:
            if not path.exists():
                raise UserError(f"there is no file or folder {path}")
            base = path if path.is_dir() else path.parent
            sources = [
                replace(s, name=str(base / s.name)) for s in find_sources(path, open_archives)
            ]
            pictures = list(filter(is_picture, sources))
            if pictures:
                self._add_pictures(pictures)
                if others := [source.name for source in sources if not is_picture(source)]:
                    print(f"Left out, as not pictures: {listed(others)}", file=sys.stderr)
            elif path.is_file() and any(reader_for(source, True) for source in sources):
                self._add_tables(path)
            else:
                raise UserError(
                    f"{path} holds no picture (PNG, JPEG, BMP, GIF, TIFF, PGM or WebP) and is not "
                    "a table of pixels; save a picture as one of those, or name the table's file"
                )

    def _add_pictures(self, sources: Sequence[Source]) -> None:
        for source in sources:
            with self._going_on():
                self.images.append(self._prepared(source))
                self.origins.append({"file": source.name})

    def _prepared(self, source: Source) -> Pixels:
        grey = grey_of(source)
        if not self._as_is:
            return digit_or_blank(grey, self._side)
        if grey.shape != (self._side, self._side):
            raise UserError(f"--as-is needs a side of {self._side}, unlike {source.name}")
        named = Named(source.name, "", grey)
        return as_pixels(grey[np.newaxis], named, self._as_is_settings, lambda _: None)[0]

    @cached_property
    def _as_is_settings(self) -> Data:
        return data_settings(Path(), ["data.pixel_range=[0, 255]", *self._overrides])

    def _add_tables(self, path: Path) -> None:
        for array, images in load_pictures(data_settings(path, self._overrides), self._side):
            self.images.extend(at_size(images, self._side))
            file = str(path.parent / str(array))
            self.origins += ({"file": file, "row": n + 1} for n in range(len(images)))

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            print(one_line(error), file=sys.stderr)
            self.failed = True


def _answers(network: Network, images: Pixels) -> Iterator[Record]:
    z = logits(network, images)
    digits, scores = z.argmax(axis=1).tolist(), outputs(network, z).max(axis=1).tolist()
    for digit, score, inked in zip(digits, scores, map(np.any, images), strict=True):
        yield {"digit": digit if inked else None, "confidence": round(score, 4) if inked else None}


def _line(record: Record) -> str:
    place = record["file"] + (f", row {record['row']}" if "row" in record else "")
    if record["digit"] is None:
        return f"{place}: no digit found\n"
    return f"{place}: {record['digit']} ({record['confidence']:.0%})\n"


def _save_inputs(images: Pixels, records: Sequence[Record], folder: Path) -> None:
    """Numbered, so that two pictures with one name stay apart and no input is overwritten."""
    for number, (image, record) in enumerate(zip(images, records, strict=True), 1):
        file = io.BytesIO()
        Image.fromarray(image).save(file, "PNG")
        write_bytes(folder / f"{number}-{Path(record['file']).stem}-seen.png", file.getvalue())
