"""Per-sample SGD, time per update"""

import os
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context

from benchmarks.jobs import Job, check_same_learning, dataset, recipe
from benchmarks.peers import with_jax, with_numpy, with_torch
from benchmarks.timing import Entry, race

CASES = [("bigmoyan", 15, 3), ("bigmoyan", 100, 3), ("bigmoyan", 200, 3)]
CASES += [("rashid", 100, 2), ("rashid", 200, 2)]


def peers(job: Job) -> dict[str, Entry]:
    return {
        "JAX": with_jax.per_sample(job),
        "PyTorch": with_torch.per_sample(job.first(2000)),
        "NumPy loop": with_numpy.per_sample(job.first(2000)),
    }


def job_for(name: str, units: int) -> Job:
    settings = recipe(name, f"model.hidden=[{units}]")
    return Job(dataset()[0], settings.model, replace(settings.train, epochs=1)).first(20_000)


@cache
def _jax_entry(name: str, units: int) -> Entry:
    return with_jax.per_sample(job_for(name, units))


def _run_jax(name: str, units: int) -> None:
    _jax_entry(name, units).run()


def main() -> None:
    # On steps this small, JAX is faster in a process that has only one core.
    one_core = {min(os.sched_getaffinity(0))}
    with get_context("spawn").Pool(1, os.sched_setaffinity, (0, one_core)) as pinned:
        for name, units, target in CASES:
            job = job_for(name, units)
            check_same_learning(job.first(50), peers(job.first(50)))
            entries = {"ours": job.ours(), **peers(job)}
            in_pinned_process = partial(pinned.apply, _run_jax, (name, units))
            entries["JAX on one core"] = Entry(in_pinned_process, job.steps)
            entries["scikit-learn"] = with_numpy.scikit_learn(job.first(500))
            race(f"{name}, {units} units", entries, "µs", target)
