"""`python -m pipeline.studies.measure NAME`: one grid of studies/params.yaml to a CSV table."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numba
import numpy as np
import yaml
from tqdm import tqdm

from pipeline.base.files import write_csv
from pipeline.configuration.recipes import recipe_settings
from pipeline.datasets.loading import load_dataset
from pipeline.images.augmentation import with_rotations
from pipeline.network.prediction import classify
from pipeline.terminal.program import as_a_command
from pipeline.training import steps

_dataset_for = cache(load_dataset)


def measure(name: str) -> None:
    study = yaml.safe_load(Path("studies/params.yaml").read_bytes())[name]
    grid = study["grid"]
    jobs = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    cores, os.environ["NUMBA_NUM_THREADS"] = numba.config.NUMBA_NUM_THREADS, "1"  # a core a job
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        results = tqdm(pool.map(partial(_rows, study), jobs), total=len(jobs), disable=None)
        rows = [row for result in results for row in result]
    header = [*grid, "epoch", "test_angle", "accuracy"]
    write_csv(Path(f"studies/results/{name}.csv"), [header, *rows])


def _rows(study: dict[str, Any], changes: dict[str, Any]) -> list[list[object]]:
    """Yield the test accuracy after each epoch, and then on digits turned by each test angle."""
    settings = recipe_settings(study["recipe"], changes)
    parts, preparation, _ = _dataset_for(settings.data)
    train, test = parts["train"], parts["test"]
    # The test set stands where a validation set would; no recipe here stops or chooses by it.
    network, history = steps.augment_and_train(train, test, preparation, settings, quiet=True)
    scores = [(epoch.epoch, 0, epoch.validation_accuracy) for epoch in history]
    for angle in study.get("test_angles", []):
        predicted = classify(network, with_rotations(test.images, [angle])[1::2])
        scores.append((len(history), angle, float(np.mean(predicted == test.labels))))
    return [[*changes.values(), *score] for score in scores]


if __name__ == "__main__":
    with as_a_command():
        measure(sys.argv[1])
