"""The loop as it is written, which is what runs after an edit to it; time per update"""

from dataclasses import replace
from unittest.mock import patch

from benchmarks.jobs import Job, dataset, recipe
from benchmarks.peers import with_numpy
from benchmarks.per_sample import CASES, job_for
from benchmarks.timing import Entry, race
from pipeline.training import loop


def as_written(job: Job) -> Entry:
    ours, learn = job.ours(), loop.learn

    def run() -> object:
        with patch.object(loop, "learn", lambda *arguments: learn(*arguments)):  # an edit
            return ours.run()

    return ours._replace(run=run)


def main() -> None:
    settings = recipe("default")
    job = Job(dataset()[0], settings.model, replace(settings.train, epochs=1)).first(60_000)
    race("default", {"as written": as_written(job), "replayed": job.ours()}, "µs", 1 / 1.25, 9)
    for name, units, _ in CASES:
        job = job_for(name, units).first(5000)
        entries = {"as written": as_written(job), "NumPy loop": with_numpy.per_sample(job)}
        race(f"{name}, {units} units", entries, "µs", 1 / 1.5)
