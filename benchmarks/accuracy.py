"""Seconds of training to a test accuracy on MNIST; it also draws docs/accuracy.png"""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import mean, median
from typing import NamedTuple

import numpy as np

from benchmarks.chart import draw
from benchmarks.jobs import ROOT, dataset, recipe
from benchmarks.peers import convolutional, jax_directions
from benchmarks.peers.convolutional import Convolutional
from benchmarks.processes import scratch_project
from benchmarks.timing import Entry, medians
from pipeline.network.prediction import classify
from pipeline.training.training import Training

OURS, JAX, TORCH = (
    "digit-pipeline",
    "Our recipe in JAX and OpenCV",
    "Convolutional network, PyTorch",
)
SEEDS = range(3)
TARGETS = {0.992: 5, 0.995: 4, 0.996: 4}
OUR_RUNS = [("fast", 1), ("fast", 3), ("fast", None), ("best", 10), ("best", 30), ("best", None)]
JAX_EPOCHS = 1, 3, None
_quick = partial(Convolutional, bfloat16=True, rate=0.3)
DESIGNS = [
    Convolutional((16, 32), (5, 3), 1, warps=False),
    Convolutional((16, 32), (5, 3), 1, warps=False, compiled=True),
    _quick((16, 32), (5, 3), 1, warps=False),
    _quick((16, 32), (5, 3), 2, warps=False),
    _quick((16, 32), (5, 3), 4),
    _quick((32, 32), (5, 3), 4),
    Convolutional((16, 32), (5, 3), 6),
    _quick((32, 32), (5, 3), 8),
    _quick((32, 64), (5, 5), 15, rate=0.2),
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


def in_jax(epochs: int | None, seed: int) -> tuple[float, float]:
    settings = recipe("fast", *_overrides(epochs, seed))
    if not seed:  # to compile
        jax_directions.run(settings, *dataset())
    return jax_directions.run(settings, *dataset())


def _overrides(epochs: int | None, seed: int) -> list[str]:
    return [f"seed={seed}", *([f"train.epochs={epochs}"] if epochs else [])]


def measure() -> list[Result]:
    runs: dict[tuple[str, str], Callable[[int], tuple[float, float]]] = {}
    for name, epochs in OUR_RUNS:
        runs[OURS, f"{name}, epochs={epochs}" if epochs else name] = partial(ours, name, epochs)
    for epochs in JAX_EPOCHS:
        runs[JAX, f"fast, epochs={epochs}" if epochs else "fast"] = partial(in_jax, epochs)
    for design in DESIGNS:
        runs[TORCH, str(design)] = partial(convolutional.run, design, *dataset())
    ours("fast", 1, 0), ours("best", 1, 0)  # to compile

    outcomes = defaultdict(list)
    for seed in SEEDS:  # in turns, so that a change in the machine's mood reaches everyone
        for key, run in runs.items():
            time.sleep(0.15)
            outcomes[key].append(run(seed))
    results = []
    for key, pairs in outcomes.items():
        seconds, accuracies = zip(*pairs, strict=True)
        results.append(Result(*key, median(seconds), round(mean(accuracies), 6)))
        each = " ".join(f"{100 * accuracy:.2f}" for accuracy in accuracies)
        print(f"  {median(seconds):7.2f} s  {mean(accuracies):.3%} ({each})  {': '.join(key)}")
    return results


def main() -> None:
    results = measure()
    with scratch_project() as project:
        [whole] = medians({"": Entry(partial(project.app, "recipe=fast"))}, rounds=5).values()
    print(f"  `python -m pipeline recipe=fast`, the whole process: {whole:.2f} s")

    def soonest(contender: str, accuracy: float) -> float:
        reached = (r for r in results if r.contender == contender and r.accuracy >= accuracy)
        return min((result.seconds for result in reached), default=float("nan"))

    for accuracy, target in TARGETS.items():
        we, peer, jax = (soonest(contender, accuracy) for contender in (OURS, TORCH, JAX))
        ratio = peer / (whole if accuracy == 0.995 else we)
        missed = "" if ratio >= target else ", MISSED"
        print(f"  {accuracy:.1%}: {ratio:.1f}x (target {target}x{missed})")
        print(f"    ours {we:.2f} s, PyTorch {peer:.2f} s, JAX {jax:.2f} s; nan is not reached")
    points = {name: [r[1:] for r in results if r.contender == name] for name in (OURS, JAX, TORCH)}
    draw(points, ROOT / "docs/accuracy.png")
