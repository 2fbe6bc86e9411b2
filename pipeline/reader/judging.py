"""The reader's network, which says which digit a mark is, or that it is not one digit."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pipeline.base.arrays import Doubles, Pixels
from pipeline.network.model import Network
from pipeline.network.prediction import logits, outputs
from pipeline.network.weights.storage import load_network
from pipeline.photos.framing import in_proportion
from pipeline.photos.marks import Mark

CLASSES = (*"0123456789", "not one digit", "another sign")
DIGITS = slice(10)
NOT_ONE, SIGN = 10, 11  # a part of a digit, or several; a letter, a question mark or the like
NETWORK_FILE = Path("reader/network.safetensors")


@cache
def shipped_network() -> Network:
    package = Path(__file__).parents[1]
    in_wheel = package / "project" / NETWORK_FILE
    return load_network(in_wheel if in_wheel.exists() else package.parent / NETWORK_FILE)


def pictures_of(marks: Sequence[Mark], side: int) -> Pixels:
    pictures = [in_proportion(mark.ink, side) for mark in marks]
    return np.array(pictures, np.uint8).reshape(-1, side, side)


class Judge:
    """Runs the network once for each mark."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._known: dict[Mark, Doubles] = {}

    def chances(self, marks: Sequence[Mark]) -> Doubles:
        """The probability of each class: (marks, CLASSES)."""
        if new := [mark for mark in marks if mark not in self._known]:
            z = logits(self._network, pictures_of(new, self._network.preparation.side))
            self._known.update(zip(new, outputs(self._network, z).astype(float), strict=True))
        return np.array([self._known[mark] for mark in marks]).reshape(-1, len(CLASSES))
