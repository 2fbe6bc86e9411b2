"""Rotations and random warps"""

import time
from functools import partial

import numpy as np

from benchmarks.jobs import dataset, recipe
from benchmarks.peers import with_jax, with_opencv
from benchmarks.timing import Entry, limit, race
from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.images.rotation import with_rotations
from pipeline.images.warping import patterns_for, random_weights, warped
from pipeline.network.initial import initial_network
from pipeline.network.schedule import learning_rates, target_table
from pipeline.network.training import Training
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Settings


def ours(digits: Digits, settings: Settings) -> Training:
    return Training(digits, None, settings.model, settings.train, settings.seed, settings.warp)


def jax_and_opencv(digits: Digits, settings: Settings) -> Entry:
    train, count = settings.train, len(digits.labels)
    epoch, steps = with_jax.batch_epoch(train), count // train.batch_size
    start = initial_network(settings.model, train.loss, Preparation(28), 10, 0)
    patterns, targets = patterns_for(settings.warp, 28), target_table(train, 10)

    def run() -> object:
        state, images = with_jax.at_rest(start), with_opencv.deskewed(digits.images)
        for n in range(train.epochs):
            order = Stream(0, "shuffle", n).permutation(count)[: steps * train.batch_size]
            weights = random_weights(settings.warp, Stream(0, "warp", n), len(order), len(patterns))
            x = with_opencv.warped(images[order], weights, patterns).reshape(steps, -1, 784)
            rates = learning_rates(
                train, 1, range(n * steps, (n + 1) * steps), steps * train.epochs
            )
            state = epoch(state, (x, targets[digits.labels[order]].reshape(steps, -1, 10), rates))
        return state[0][0][0].block_until_ready()

    return Entry(run)


def main() -> None:
    digits = dataset()[0]
    rotations = {
        name: Entry(partial(rotate, digits.images, [10, -10]))
        for name, rotate in {"ours": with_rotations, "OpenCV": with_opencv.with_rotations}.items()
    }
    assert np.abs(np.subtract(*(e.run()[:300] for e in rotations.values()), dtype=int)).mean() < 0.5
    race("±10° copies of 60,000 images", rotations, "ms", 2, rounds=9)

    for name in ("fast", "best"):
        settings, shares = recipe(name), []
        training, out = ours(digits, settings), np.empty_like(digits.images)
        for _ in range(5):
            start = time.perf_counter()
            training.run_epoch()
            middle = time.perf_counter()
            warped(digits.images, settings.warp, Stream(0, "warp"), out)
            shares.append((time.perf_counter() - middle) / (middle - start))
        limit(f"share of a `{name}` epoch spent on warps", float(np.median(shares)), "", 0.25)

    fast = recipe("fast")
    entries = {"ours": Entry(lambda: ours(digits, fast).run())}
    race(
        "training `fast`",
        entries | {"JAX + OpenCV": jax_and_opencv(digits, fast)},
        "s",
        2,
        rounds=3,
    )
