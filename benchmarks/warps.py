"""Rotations, random warps and stroke directions"""

import time
from functools import partial

import numpy as np

from benchmarks.jobs import dataset, recipe
from benchmarks.peers import with_opencv
from benchmarks.timing import Entry, limit, race
from pipeline.images.augmentation import with_rotations
from pipeline.training.training import Training


def main() -> None:
    digits = dataset()[0]
    rotations = {
        name: Entry(partial(rotate, digits.images, [10, -10]))
        for name, rotate in {"ours": with_rotations, "OpenCV": with_opencv.with_rotations}.items()
    }
    assert np.abs(np.subtract(*(e.run()[:300] for e in rotations.values()), dtype=int)).mean() < 0.5
    race("±10° copies of 60,000 images", rotations, "ms", 2, rounds=9)

    for name in ("fast", "convolutional"):
        settings, shares = recipe(name), []
        training = Training(digits, None, settings.model, settings.train, 0, settings.warp)
        for epoch in range(1, 6):
            start = time.perf_counter()
            training.run_epoch()
            middle = time.perf_counter()
            training.epochs.batches(epoch)
            shares.append((time.perf_counter() - middle) / (middle - start))
        limit(
            f"share of a `{name}` epoch spent on warps and features",
            float(np.median(shares)),
            "",
            1 / 3,
        )
