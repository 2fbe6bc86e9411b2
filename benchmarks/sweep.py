"""A 24-job `bigmoyan` sweep, as whole processes"""

import os
from functools import partial

from benchmarks.processes import scratch_project
from benchmarks.timing import Entry, race
from tests.project import Project

WIDTHS, RATES, SEEDS = (9, 15, 30, 100), (0.1, 0.3), (0, 1, 2)
CORES = sorted(os.sched_getaffinity(0))
GRID = {"model.hidden": [[w] for w in WIDTHS], "train.learning_rate": RATES, "seed": SEEDS}


def ours(project: Project, *launcher: str) -> None:
    overrides = (f"{key}={','.join(map(str, values))}" for key, values in GRID.items())
    project.app("-m", "recipe=bigmoyan", *overrides, *launcher)


def with_jax(project: Project, *shares: tuple[set[int], tuple[float, ...]]) -> None:
    """A process for each share of the cores and the rates."""
    processes = [
        project.start(
            *("taskset", "--cpu-list", ",".join(map(str, cores))),
            *("python", "benchmarks/peers/jax_sweep.py"),
            *map(str, [list(rates), list(SEEDS), *WIDTHS]),
        )
        for cores, rates in shares
    ]
    for process in processes:
        scores = [float(word) for word in process.communicate()[0].split()]
        if process.returncode or min(scores) < 0.85:
            raise SystemExit("the JAX sweep did not learn")


def main() -> None:
    with scratch_project() as project:
        entries = {
            "ours": Entry(partial(ours, project)),
            "JAX": Entry(partial(with_jax, project, (set(CORES), RATES))),
            "JAX on one core": Entry(partial(with_jax, project, ({CORES[0]}, RATES))),
        }
        race("a job at a time", entries, "s", 2, rounds=3)
        halves = (({core}, (rate,)) for core, rate in zip(CORES, RATES, strict=False))
        joblib = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
        entries = {
            "ours with joblib": Entry(partial(ours, project, *joblib)),
            "JAX, a process on each core": Entry(partial(with_jax, project, *halves)),
        }
        race("two jobs at a time", entries, "s", 2, rounds=3)
