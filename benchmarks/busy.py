"""Training beside another busy process, time per update"""

import os
import subprocess
import sys
from dataclasses import replace

import numba

from benchmarks.batches import batch_job
from benchmarks.jobs import MNIST, Job
from benchmarks.timing import Entry, race
from pipeline.training.training import Training

EPOCHS = 12


def with_threads(job: Job, threads: int) -> Entry:
    ready: list[Training] = []

    def prepare() -> None:
        numba.config.NUMBA_NUM_THREADS = threads
        ready.append(job.training())

    def run() -> None:
        training = ready.pop()
        for _ in range(EPOCHS):
            training.run_epoch()

    return Entry(run, EPOCHS * job.steps, prepare)


def main() -> None:
    most = numba.config.NUMBA_NUM_THREADS
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    with subprocess.Popen([sys.executable, "-c", spin]) as other:
        for hidden in [(200,), (1024,)]:
            job = batch_job(MNIST, hidden, 128)
            job = Job(job.digits, job.model, replace(job.train, epochs=EPOCHS))
            entries = {"default": with_threads(job, most), "one thread": with_threads(job, 1)}
            race(f"784-{hidden[0]}-10", entries, "µs", 1, rounds=3)
        other.kill()
    numba.config.NUMBA_NUM_THREADS = most
