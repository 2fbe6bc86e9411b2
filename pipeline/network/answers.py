"""What a network answers. A blank picture holds no digit, whatever the outputs say."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.network import scores
from pipeline.network.model import Network
from pipeline.network.prediction import logits, outputs

NO_DIGIT = -1


class Answers(NamedTuple):
    labels: Integers  # (pictures,)
    outputs: Floats  # (pictures, classes), all 0 where there is no digit

    def digits(self) -> list[int | None]:
        return [None if label == NO_DIGIT else label for label in self.labels.tolist()]


def answers(network: Network, images: Pixels) -> Answers:
    z, inked = logits(network, images), images.max(axis=(1, 2)) > 0
    # From the logits, because two saturated sigmoids round to the same float32.
    labels = np.where(inked, z.argmax(axis=1), NO_DIGIT)
    return Answers(labels, outputs(network, z) * inked[:, np.newaxis])


def confusion_with_blanks(network: Network, labels: Integers, predicted: Integers) -> Integers:
    """A blank picture counts as an error, in a last column of its own."""
    blank = max(network.sizes[-1], int(labels.max()) + 1)
    predicted = np.where(predicted == NO_DIGIT, blank, predicted)
    return scores.confusion_matrix(labels, predicted, blank + 1)[:blank]


def all_scores(matrix: Integers) -> dict[str, Any]:
    """What `scores.json` and `per_digit.json` would hold."""
    overall = scores.headline(matrix) | scores.digit_accuracies(matrix)
    return {**overall, "per_digit": scores.per_digit(matrix)}


def class_name(network: Network, label: int | None) -> str | None:
    """None where the classes are digits."""
    return dict[int | None, str](enumerate(network.preparation.classes)).get(label)
