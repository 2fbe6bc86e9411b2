"""`python -m pipeline.reader.training.score`: the reader on writers that it has never seen."""

import math
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.base.arrays import Pixels
from pipeline.base.files import write_json
from pipeline.network.model import Network
from pipeline.photos.decoding import Picture
from pipeline.reader.judging import shipped_network
from pipeline.reader.reading import SURE, read
from pipeline.reader.training.writers import scans_on, swiss_sheets
from pipeline.terminal.program import as_a_command

_BANDS = (0, 0.7, SURE, 0.99, 1.01)


class Attempt(NamedTuple):
    is_right: bool  # the digit, and nothing else, was read
    confidence: float  # the lowest, or 0 if nothing was read


def outcomes(scans: Iterable[tuple[Pixels, int]], network: Network) -> list[Attempt]:
    found = []
    for scan, digit in scans:
        reading = read(Picture.of(scan), network)
        confidence = min((d.confidence for d in reading.digits), default=0)
        found.append(Attempt(reading.text() == str(digit), confidence))
    return found


def summary(found: list[Attempt]) -> dict[str, Any]:
    right = sum(outcome.is_right for outcome in found)
    return {
        "digits": len(found),
        "errors": len(found) - right,
        "accuracy": round(right / max(len(found), 1), 4),
        "mean_confidence": round(math.fsum(o.confidence for o in found) / max(len(found), 1), 4),
    }


def by_confidence(found: list[Attempt]) -> dict[str, Any]:
    return {
        f"from {low}": summary([o for o in found if low <= o.confidence < high])
        for low, high in pairwise(_BANDS)
    }


if __name__ == "__main__":
    with as_a_command():
        writers = {s.stem: outcomes(scans_on(s), shipped_network()) for s in swiss_sheets("test")}
        every = [outcome for found in writers.values() for outcome in found]
        scores = summary(every) | {"by_confidence": by_confidence(every)}
        scores["by_writer"] = {name: summary(found) for name, found in writers.items()}
        write_json(Path("reader/results/scores.json"), scores)
