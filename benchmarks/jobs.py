"""One epoch of training, described once for every contender."""

import os
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from benchmarks.timing import Entry
from pipeline.base.arrays import Floats
from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.configuration.composing import composed_settings
from pipeline.datasets.loading import load_dataset
from pipeline.images.features import features
from pipeline.network.model import Network
from pipeline.settings.schema import Data, Model, Settings, Train
from pipeline.training.epochs import target_table
from pipeline.training.initial import initial_network
from pipeline.training.training import Training

ROOT = Path(__file__).parents[1]
MNIST = ROOT / "data/raw/mnist"
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


@cache
def dataset(path: Path = MNIST) -> tuple[Digits, Digits]:
    parts = load_dataset(Data(str(path))).parts
    return parts["train"], parts["test"]


def recipe(name: str, *overrides: str) -> Settings:
    return composed_settings(ROOT, [f"recipe={name}", *overrides])


@dataclass(frozen=True)
class Job:
    digits: Digits
    model: Model
    train: Train

    def first(self, samples: int) -> "Job":
        whole_batches = samples // self.train.batch_size * self.train.batch_size
        return replace(self, digits=self.digits.take(slice(whole_batches)))

    @property
    def steps(self) -> int:
        return len(self.digits.labels) // self.train.batch_size

    @cached_property
    def start(self) -> Network:
        return initial_network(self.model, self.train.loss, Preparation(28), 10, seed=0)

    # The peers are handed these ready-made; our time includes making them.
    @cached_property
    def inputs(self) -> Floats:
        scale, blank = self.start.preparation.input_scaling
        return features(self.digits.images, self.model.features).astype(np.float32) * scale + blank

    @cached_property
    def targets(self) -> Floats:
        return target_table(self.train, 10)[self.digits.labels]

    def training(self) -> Training:
        return Training(self.digits, None, self.model, self.train, seed=0)

    def ours(self) -> Entry:
        ready: list[Training] = []
        return Entry(
            lambda: ready.pop().run_epoch(), self.steps, lambda: ready.append(self.training())
        )


def check_same_learning(job: Job, peers: dict[str, Entry], within: float = 0.02) -> None:
    """A peer's `run` returns its first layer's weights, which must have moved as ours do."""
    before = job.start.weights[0]
    moved = job.training().run().weights[0] - before
    for name, entry in peers.items():
        entry.prepare()
        if np.linalg.norm(np.asarray(entry.run()) - before - moved) > within * np.linalg.norm(
            moved
        ):
            raise SystemExit(f"{name} does not follow the same update rule")
