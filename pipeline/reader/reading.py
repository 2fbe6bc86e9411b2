"""What a picture says, as users are told it."""

import math
from collections.abc import Iterator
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
from pipeline.reader.one_digit import main_mark
from pipeline.reader.page import read_page
from pipeline.reader.rows import starts_of_numbers
from pipeline.reader.segmenting import Page

SURE = 0.9
_SURE_OF_OTHERS = 0.7  # a network that was trained with label smoothing seldom says 0.9


class Found(NamedTuple):
    digit: int
    confidence: float
    is_sure: bool
    box: tuple[int, ...]  # left, top, right and bottom, in the upright picture at its full size
    mark: Mark
    likeness: float  # the chance that it is a digit at all
    seen: Pixels  # as the network was given it
    scores: Floats  # the network's outputs
    after_space: bool = False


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
    page = read_page(picture.grey, network if _is_a_reader(network) else shipped_network())
    if page and not _knows_digits(network):  # its letters or signs cannot be told apart here
        mark = main_mark(page)
        page = page._replace(rows=[[Digit(0, 1, 1, mark)]] if mark else [])
    if not page or not page.digits:
        return Reading([])
    found = _named(page, picture, network)
    stops = [mark for mark in page.marks if page.hand.is_full_stop(mark)]
    if 2 * len(stops) > len(page.digits):  # so many are specks
        stops = []
    spaces = (starts_of_numbers([digit.mark for digit in row], stops) for row in page.rows)
    return Reading([[next(found)._replace(after_space=space) for space in row] for row in spaces])


def check_reads_digits(network: Network, name: str) -> None:
    if not _knows_digits(network):
        raise UserError(f"{name} has other classes than the digits; `digits predict` can use it")


def _named(page: Page, picture: Picture, network: Network) -> Iterator[Found]:
    seen = _as_seen([digit.mark for digit in page.digits], network)
    z = logits(network, seen)
    scales = np.divide(picture.size, page.hand.page[::-1]).tolist() * 2
    on_page = _highest_confidence(page.digits, 20)
    limits: list[float] = []
    for row in page.rows:
        limits += [min(on_page, _highest_confidence(row, 10))] * len(row)
    labels = z.argmax(axis=1).tolist()
    results = zip(page.digits, seen, labels, outputs(network, z), limits, strict=True)
    for (value, confidence, likeness, mark), image, label, scores, most in results:
        if _is_a_reader(network):
            scores, enough = scores[DIGITS], SURE
        else:
            value, confidence, enough = label, float(scores[label]), _SURE_OF_OTHERS
        # The doubt that it is a digit counts for half: training had more scraps than a page has.
        confidence = min(confidence * math.sqrt(likeness), most)
        edges = mark.left, mark.top, mark.right, mark.bottom
        box = tuple(round(edge * scale) for edge, scale in zip(edges, scales, strict=True))
        yield Found(
            value, confidence, bool(confidence >= enough), box, mark, likeness, image, scores
        )


def _highest_confidence(digits: list[Digit], fewest: int) -> float:
    """Where much is unclear, as in text or a pattern, what looks clear is so by chance."""
    clear = sum(digit.clarity > SURE for digit in digits) / len(digits)
    return clear if len(digits) >= fewest and clear < 0.6 else 1


def _is_a_reader(network: Network) -> bool:
    return network.preparation.classes == CLASSES


def _knows_digits(network: Network) -> bool:
    return _is_a_reader(network) or not (network.preparation.classes or network.sizes[-1] > 10)


def _as_seen(marks: list[Mark], network: Network) -> Pixels:
    preparation = network.preparation
    if _is_a_reader(network):
        return pictures_of(marks, preparation.side)
    return np.array([framed(m.ink, preparation.side, size_to_draw(preparation)) for m in marks])
