"""Real handwriting that the reader never learnt from, and how a reading is scored."""

import re
from functools import cache

import numpy as np

from pipeline.reader.training.writers import swiss_digits, swiss_sheets
from tests.project import ROOT

TEST_SHEETS = swiss_sheets("test", ROOT / "data/raw")
# For tests that need every digit read rightly, so that nothing is tuned to the test writers.
KNOWN_SHEET = ROOT / "data/raw/swiss/train/writer19.png"


@cache
def unseen_writers():
    """For each, a list of (square picture with ink high, digit)."""
    return [[(_square(mark.ink), n) for mark, n in swiss_digits(sheet)] for sheet in TEST_SHEETS]


def _square(ink):
    spare = max(ink.shape) * 7 // 5 - np.array(ink.shape)
    return np.pad((ink > 0) * np.uint8(255), np.transpose([spare // 2, spare - spare // 2]))


def similarity(text, truth):
    """1 - edit distance / length, of the digits alone."""
    text, truth = (re.sub(r"\D", "", each) for each in (text, truth))
    row = list(range(len(truth) + 1))
    for n, a in enumerate(text, 1):
        above, row = row, [n]
        for k, b in enumerate(truth):
            row.append(min(above[k + 1] + 1, row[k] + 1, above[k] + (a != b)))
    return max(0, 1 - row[-1] / len(truth))
