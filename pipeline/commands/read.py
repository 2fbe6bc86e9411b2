"""Reads every digit in photos, scans and drawings."""

import json
import sys
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from pipeline.base.files import write_bytes
from pipeline.commands.inputs import Inputs, files_in
from pipeline.commands.overwriting import check_outputs
from pipeline.datasets.preparing.fitting import pages_of
from pipeline.network.weights.storage import load_network
from pipeline.reader.drawing import with_boxes
from pipeline.reader.judging import NETWORK_FILE
from pipeline.reader.reading import Reading, check_reads_digits, read


def run(paths: Sequence[Path], model: Path | None, as_json: bool, boxes: Path | None) -> None:
    network = load_network(model) if model else None
    if network:
        check_reads_digits(network, str(model))
    inputs = Inputs()
    sources = [source for path in paths for source in inputs.pictures_in(path)]
    # Numbered, so that two pictures with one name stay apart.
    names = [f"{n}-{Path(source.name).stem}-boxes.png" for n, source in enumerate(sources, 1)]
    if boxes:
        outputs = [boxes / name for name in names]
        check_outputs("--boxes", outputs, model or NETWORK_FILE, files_in(paths))
    is_one_file = len(paths) == 1 and [source.name for source in sources] == [paths[0].as_posix()]
    records, any_unsure = [], False
    for source, name in zip(sources, names, strict=True):
        with inputs.going_on():
            pages = pages_of(source)
            first = list(islice(pages, 2))
            for number, picture in enumerate(chain(first, pages), 1):
                reading, page = read(picture, network), {"page": number} if first[1:] else {}
                records.append(reading.record(source.name) | page)
                any_unsure |= not all(found.is_sure for found in reading.digits)
                if boxes:
                    file = boxes / (f"{name.removesuffix('.png')}-{number}.png" if page else name)
                    if page:
                        check_outputs("--boxes", [file], model or NETWORK_FILE, files_in(paths))
                    write_bytes(file, with_boxes(picture, reading.digits))
                if not as_json:
                    title = f"{source.name}, page {number}" if page else source.name
                    _print(title, reading, is_one_file and not page)
    if as_json:
        print(json.dumps(records, indent=2))
    elif any_unsure:
        sys.stdout.flush()
        print("A digit followed by ? is unsure.", file=sys.stderr)
    if boxes and records:
        print(f"The boxes are drawn in {boxes}", file=sys.stderr)
    if inputs.failed or not all(record["digits"] for record in records):
        sys.exit(1)


def _print(name: str, reading: Reading, is_one_file: bool) -> None:
    """One file's text stands alone, ready for another program."""
    text = reading.text(unsure_mark="?")
    if not text:
        print(f"{name}: no digit found", file=sys.stderr if is_one_file else sys.stdout)
    elif is_one_file:
        print(text)
    elif len(reading.rows) == 1:
        print(f"{name}: {text}")
    else:
        print(f"{name}:", *text.splitlines(), sep="\n  ")
