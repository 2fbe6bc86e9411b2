"""Sweeps on a real Slurm. tests/slurm.sh starts the cluster and runs these."""

import re

import pytest

from tests.project import results_in, the_error

pytestmark = pytest.mark.slurm
ON_SLURM = "hydra/launcher=submitit_slurm", "hydra.sweep.dir=multirun/slurm"

# However quick the machine, a job's first attempt stays in its second epoch until its time is up.
STALL = """
import os, time
from pipeline.training import steps
train = steps.train
def stall(epoch):
    if {when}:
        time.sleep({{1: 3, 2: 600}}.get(epoch.epoch, 0))  # a checkpoint is due after 2 seconds
steps.train = lambda *given, **named: train(*given, **named | {{"on_epoch": stall}})
"""


def stall(project, when):
    with (project.path / "pipeline/sweeps/shared_data.py").open("a") as file:
        file.write(STALL.format(when=when))


def assert_the_serial_bytes(project, jobs):
    for job in jobs:
        serial, slurm = (project.path / "multirun" / name / job for name in ("serial", "slurm"))
        assert results_in(slurm) == results_in(serial)


def test_a_sweep_on_two_nodes_gives_the_serial_bytes(project):
    grid = "-m", "augment.angles=[],[5]", "seed=0,1"
    project.app(*grid, "hydra.sweep.dir=multirun/serial")
    assert "dvc exp run" in project.app(*grid, *ON_SLURM).splitlines()[-1]
    assert_the_serial_bytes(project, "0123")
    jobs = project.run("scontrol", "show", "jobs")
    assert set(re.findall(r"BatchHost=(node\d)", jobs)) == {"node1", "node2"}


def test_a_job_that_reaches_its_time_limit_resumes_from_its_checkpoint(project):
    grid = "-m", "seed=0,1"
    project.app(*grid, "hydra.sweep.dir=multirun/serial")
    stall(project, when="'SLURM_RESTART_COUNT' not in os.environ")
    project.app(*grid, *ON_SLURM, "hydra.launcher.timeout_min=1")
    assert_the_serial_bytes(project, "01")
    for job in "01":
        before, after = (
            (project.path / f"multirun/slurm/{job}/log.txt").read_text().split("Resuming")
        )
        assert "epoch 1/6" in before and "epoch 6/6" not in before
        assert "epoch 1/6" not in after and "epoch 6/6" in after


def test_a_job_that_may_not_be_requeued_says_what_to_raise(project):
    stall(project, when="True")
    limits = "hydra.launcher.timeout_min=1", "hydra.launcher.max_num_timeout=0"
    output = project.app("-m", "seed=0", *ON_SLURM, *limits, fails=True)
    assert "raise hydra.launcher.timeout_min" in the_error(output)
