"""Whatever stops a run, `dvc repro` afterwards ends at the reference hashes."""

import os
import random
import resource
import shutil
import signal
import time

import pytest

from tests.project import results_in, the_error

STAGES = ["configure", "convert", "augment", "train", "evaluate", "export"]


def forget_results(project):
    """So that every stage must run again."""
    for folder in (".dvc/cache", "data/converted", "data/augmented", "models"):
        shutil.rmtree(project.path / folder)
    for file in ("params.resolved.yaml", "metrics/scores.json"):
        (project.path / file).unlink()


def assert_recovers(project, expected):
    output = project.run("dvc", "repro")
    assert results_in(project.path) == expected
    assert project.changes() == ""
    assert not [*project.path.rglob("*.partial"), *project.path.glob("checkpoints/*")]
    return output


def restore_lock_if_dvc_tore_it(project):
    """DVC rewrites dvc.lock in place, then refuses a torn one. This is the documented cure."""
    with project.start("dvc", "stage", "list", "--fail") as process:
        output, _ = process.communicate()
    if process.returncode:
        assert "dvc.lock" in output
        project.run("git", "checkout", "dvc.lock")


def read_until(process, text):
    assert any(text in line for line in process.stdout)


@pytest.fixture
def longer(project, mnist, mnist_test):
    """A project that trains for long enough to save a checkpoint, and each stage's seconds."""
    project.use_digits(mnist.take(slice(6000)), mnist_test.take(slice(2000)))
    project.edit("params.yaml", "epochs: null", "epochs: 150")
    project.edit("params.yaml", "seed: 0", "seed: 1")
    starts = []
    with project.start("dvc", "repro") as process:
        starts += [time.monotonic() for line in process.stdout if "Running stage" in line]
    project.commit()
    ends = [*starts[1:], time.monotonic()]
    return project, {s: end - start for s, start, end in zip(STAGES, starts, ends, strict=True)}


@pytest.mark.slow
def test_twenty_kills_at_random_moments(longer):
    project, seconds = longer
    expected, rng, resumed = results_in(project.path), random.Random(0), 0
    for stage in [*STAGES * 3, "train", "train"]:
        forget_results(project)
        with project.start("dvc", "repro", start_new_session=True) as process:
            read_until(process, f"Running stage '{stage}'")
            time.sleep(rng.random() * 0.9 * seconds[stage])
            os.killpg(process.pid, signal.SIGKILL)
        restore_lock_if_dvc_tore_it(project)
        resumed += "Resuming" in assert_recovers(project, expected)
    assert resumed


@pytest.mark.slow
def test_ctrl_c_resumes(longer):
    project, _ = longer
    expected = results_in(project.path)
    forget_results(project)
    with project.start("dvc", "repro", start_new_session=True) as process:
        assert any(list(project.path.glob("checkpoints/*.checkpoint")) for _ in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stdout.read()
    assert "Resuming" in assert_recovers(project, expected)


def test_a_torn_lock_file_has_a_cure(project):
    expected = results_in(project.path)
    (project.path / "dvc.lock").write_text("")
    restore_lock_if_dvc_tore_it(project)
    assert_recovers(project, expected)


def test_a_write_that_runs_out_of_room(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    expected = results_in(project.path)
    forget_results(project)
    output = project.run("dvc", "repro", fails=True, preexec_fn=limit_file_size)
    assert "cannot write data/augmented/train_images.npy" in the_error(output)
    assert not list(project.path.glob("data/augmented/*"))
    assert_recovers(project, expected)
