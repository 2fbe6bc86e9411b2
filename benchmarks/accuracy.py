"""Seconds of training to a test accuracy on MNIST; it also draws docs/accuracy.png"""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import mean, median
from timeit import timeit
from typing import NamedTuple

import numpy as np

from benchmarks.chart import draw
from benchmarks.jobs import ROOT, dataset, recipe
from benchmarks.peers import convolutional, jax_directions
from benchmarks.peers.convolutional import Convolutional
from benchmarks.processes import scratch_project
from pipeline.network.prediction import classify
from pipeline.training.training import Training

OURS, JAX, TORCH = "digit-pipeline", "Our recipes in JAX and OpenCV", "Convolutions in PyTorch"
SEEDS = range(5)
# The recipe that is timed as a whole process, if any, and the target for PyTorch's time over that.
TARGETS = {0.992: (None, 5), 0.995: ("fast", 4), 0.996: (None, 4), 0.997: ("convolutional", 4)}
# Each ladder was fixed before it was scored, so that no contender gains from a lucky rung.
JAX_RUNGS = [
    ("fast", 1),
    ("fast", 3),
    ("fast", None),
    ("convolutional", 3),
    ("convolutional", None),
]
OUR_RUNGS = [*JAX_RUNGS, ("best", None)]
TORCH_RUNGS = [
    Convolutional("tiny", 1, warps=False, rate=0.3),
    Convolutional("tiny", 2, warps=False, rate=0.3),
    Convolutional("tiny", 4, rate=0.3),
    Convolutional("small", 3),
    Convolutional("small", 5),
    Convolutional("small", 10),
    Convolutional("large", 10),
]


class Result(NamedTuple):
    contender: str
    name: str
    seconds: float  # the median over the seeds
    accuracy: float  # the mean


def ours(name: str, epochs: int | None, seed: int) -> tuple[float, float]:
    settings, (train, test) = recipe(name, *_overrides(epochs, seed)), dataset()
    start = time.perf_counter()
    network = Training(train, None, settings.model, settings.train, seed, settings.warp).run()
    seconds = time.perf_counter() - start
    return seconds, float(np.mean(classify(network, test.images) == test.labels))


def in_jax(name: str, epochs: int | None, seed: int) -> tuple[float, float]:
    settings = recipe(name, *_overrides(epochs, seed))
    if not (seed or settings.model.convolutions):  # it compiles a whole epoch for each recipe
        jax_directions.run(settings, *dataset())
    return jax_directions.run(settings, *dataset())


def _overrides(epochs: int | None, seed: int) -> list[str]:
    return [f"seed={seed}", *([f"train.epochs={epochs}"] if epochs else [])]


def measure() -> list[Result]:
    runs: dict[tuple[str, str], Callable[[int], tuple[float, float]]] = {}
    for contender, train, rungs in (OURS, ours, OUR_RUNGS), (JAX, in_jax, JAX_RUNGS):
        for name, epochs in rungs:
            title = f"{name}, epochs={epochs}" if epochs else name
            runs[contender, title] = partial(train, name, epochs)
    for design in TORCH_RUNGS:
        runs[TORCH, str(design)] = partial(convolutional.run, design, *dataset())
    ours("fast", 1, 0), ours("best", 1, 0)  # to compile

    outcomes = defaultdict(list)
    for seed in SEEDS:  # in turns, so that a change in the machine's mood reaches everyone
        for key, run in runs.items():
            time.sleep(0.15)
            outcomes[key].append(run(seed))
            print(f"    seed {seed}, {key[1]}: {outcomes[key][-1]}", file=sys.stderr)
    results = []
    for key, pairs in outcomes.items():
        seconds, accuracies = zip(*pairs, strict=True)
        results.append(Result(*key, median(seconds), round(mean(accuracies), 6)))
        each = " ".join(f"{100 * accuracy:.2f}" for accuracy in accuracies)
        print(f"  {median(seconds):7.2f} s  {mean(accuracies):.3%} ({each})  {': '.join(key)}")
    return results


def soonest(ladder: list[Result], accuracy: float) -> float:
    """Return the seconds of the first rung that reaches it, as each longer one must too."""
    seconds = math.nan
    for result in sorted(ladder, key=lambda result: -result.seconds):
        if result.accuracy < accuracy:
            break
        seconds = result.seconds
    return seconds


def whole_process(name: str) -> float:
    """Time `python -m pipeline`, and print what compiling adds to our first run and to JAX's."""
    with scratch_project() as project:
        project.environment["NUMBA_CACHE_DIR"] = str(project.path.parent / "cache")
        first, *later = (timeit(partial(project.app, f"recipe={name}"), number=1) for _ in range(4))
    jax_first, jax_later = (
        jax_directions.run(recipe(name, "train.epochs=1"), *dataset())[0] for _ in range(2)
    )
    print(f"  `python -m pipeline recipe={name}`, the whole process: {median(later):.2f} s")
    print(
        f"    compiling adds {first - median(later):.1f} s; in JAX, {jax_first - jax_later:.1f} s"
    )
    return median(later)


def main() -> None:
    whole = {name: whole_process(name) for name, _ in TARGETS.values() if name}
    results = measure()
    for accuracy, (name, target) in TARGETS.items():
        ladders = ([r for r in results if r.contender == who] for who in (OURS, TORCH, JAX))
        we, peer, jax = (soonest(ladder, accuracy) for ladder in ladders)
        print(f"  {accuracy:.1%}: ours {we:.2f} s, PyTorch {peer:.2f} s, JAX {jax:.2f} s")
        ratio = peer / (whole[name] if name else we)
        missed = ", MISSED" if ratio < target or math.isnan(we) else ""
        print(f"    {ratio:.1f}x (target {target}x{missed}); nan is not reached")
    points = {name: [r[1:] for r in results if r.contender == name] for name in (OURS, JAX, TORCH)}
    draw(points, ROOT / "docs/accuracy.png")
