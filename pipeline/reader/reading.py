"""What a picture says, as users are told it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.errors import UserError
from pipeline.network.model import Network
from pipeline.network.prediction import logits, outputs
from pipeline.photos.decoding import Picture
from pipeline.photos.framing import framed
from pipeline.photos.marks import Mark
from pipeline.photos.measures import size_to_draw
from pipeline.reader.chains import Digit
from pipeline.reader.judging import CLASSES, DIGITS, pictures_of, shipped_network
from pipeline.reader.page import read_page
from pipeline.reader.rows import starts_of_numbers

SURE = 0.9
_SURE_OF_OTHERS = 0.7  # a network that was trained with label smoothing seldom says 0.9


class Found(NamedTuple):
    digit: int
    confidence: float
    is_sure: bool
    box: tuple[int, ...]  # left, top, right and bottom, in the upright picture at its full size
    after_space: bool
    mark: Mark
    likeness: float  # the chance that it is a digit at all
    seen: Pixels  # as the network was given it
    scores: Floats  # the network's outputs


@dataclass(frozen=True)
class Reading:
    rows: list[list[Found]]

    @property
    def digits(self) -> list[Found]:
        return [found for row in self.rows for found in row]

    def text(self, unsure_mark: str = "", names: tuple[str, ...] = ()) -> str:
        def written(found: Found) -> str:
            name = names[found.digit] if names else str(found.digit)
            return " " * found.after_space + name + unsure_mark * (not found.is_sure)

        return "\n".join("".join(map(written, row)) for row in self.rows)

    def record(self, file: str) -> dict[str, Any]:
        digits = [
            {"digit": found.digit, "confidence": round(found.confidence, 4), "box": list(found.box)}
            for found in self.digits
        ]
        return {"file": file, "text": self.text(), "digits": digits}


def read(picture: Picture, network: Network | None = None) -> Reading:
    """With a `network` that is not a reader's, the shipped one finds the digits for it to name."""
    network = network or shipped_network()
    is_a_reader = network.preparation.classes == CLASSES
    page = read_page(picture.grey, network if is_a_reader else shipped_network())
    if not page or not page.digits:
        return Reading([])
    seen = _as_seen([digit.mark for digit in page.digits], network)
    z = logits(network, seen)
    results = zip(seen, z.argmax(axis=1).tolist(), outputs(network, z), strict=True)
    scales = np.divide(picture.size, page.hand.page[::-1]).tolist() * 2
    stops = [mark for mark in page.marks if page.hand.is_full_stop(mark)]
    if 2 * len(stops) > len(page.digits):  # so many are specks
        stops = []

    def found(digit: Digit, after_space: bool) -> Found:
        image, label, scores = next(results)
        # The network's doubt counts for half: it learnt from far more scraps than a page holds.
        is_a_digit = math.sqrt(min(digit.likeness, 1))
        if is_a_reader:
            value, confidence, scores = digit.value, digit.confidence * is_a_digit, scores[DIGITS]
        else:
            value, confidence = label, float(scores[label]) * is_a_digit
        is_sure = confidence >= (SURE if is_a_reader else _SURE_OF_OTHERS)
        mark = digit.mark
        edges = mark.left, mark.top, mark.right, mark.bottom
        box = tuple(round(edge * scale) for edge, scale in zip(edges, scales, strict=True))
        return Found(
            value, confidence, is_sure, box, after_space, mark, digit.likeness, image, scores
        )

    return Reading(
        [
            list(map(found, row, starts_of_numbers([d.mark for d in row], stops)))
            for row in page.rows
        ]
    )


def check_reads_digits(network: Network, name: str) -> None:
    if network.preparation.classes != CLASSES and (
        network.preparation.classes or network.sizes[-1] > 10
    ):
        raise UserError(f"{name} has other classes than the digits; `digits predict` can use it")


def _as_seen(marks: list[Mark], network: Network) -> Pixels:
    preparation = network.preparation
    if preparation.classes == CLASSES:
        return pictures_of(marks, preparation.side)
    return np.array([framed(m.ink, preparation.side, size_to_draw(preparation)) for m in marks])
