"""Whatever stops a run, `dvc repro` afterwards ends at the reference hashes."""

import hashlib
import os
import random
import signal
import time

import pytest

from tests.project import results_in, the_error
from tests.systems import not_on_windows

pytestmark = pytest.mark.slow

OUTPUT_OF = {
    "configure": "params.resolved.yaml",
    "inventory": "data/inventory.txt",
    "convert": "data/converted/train_images.npy",
    "augment": "data/augmented/train_images.npy",
    "train": "models/network.safetensors",
    "evaluate": "metrics/scores.json",
    "export": "models/network.txt",
}
STAGES = list(OUTPUT_OF)


def forget_results(project, stage):
    """So that it must run again, and DVC has no copy of its output to bring back."""
    output = project.path / OUTPUT_OF[stage]
    md5 = hashlib.md5(output.read_bytes()).hexdigest()
    (project.path / ".dvc/cache/files/md5" / md5[:2] / md5[2:]).unlink(missing_ok=True)
    output.unlink()


def assert_recovers(project, expected, killed=False):
    output = repro_with_cures(project) if killed else project.run("dvc", "repro")
    assert results_in(project.path) == expected
    assert project.changes() == ""
    assert not [*project.path.rglob("*.partial"), *project.path.glob("checkpoints/*")]
    return output


def repro_with_cures(project):
    """DVC rewrites two files of its own in place, and refuses what a kill at that instant leaves.

    The cures are the documented ones, and each is applied only if DVC names its file.
    """
    cures = {
        "dvc.lock": lambda: project.run("git", "checkout", "dvc.lock"),
        "rwlock": (project.path / ".dvc/tmp/rwlock").unlink,
    }
    with project.start("dvc", "repro") as process:
        output, _ = process.communicate()
    if not process.returncode:
        return output
    [cure] = [cure for file, cure in cures.items() if f"{file}'" in output] or [None]
    assert cure, output
    cure()
    return project.run("dvc", "repro")


def read_until(process, text):
    assert any(text in line for line in process.stdout)


@pytest.fixture
def longer(project, mnist, mnist_test):
    """A project that trains for long enough to save a checkpoint, and each stage's seconds."""
    project.use_digits(mnist.take(slice(6000)), mnist_test.take(slice(2000)))
    project.edit("params.yaml", "epochs: null", "epochs: 150")
    project.edit("params.yaml", "seed: 0", "seed: 1")
    # A quick machine would finish before the first save was due.
    project.edit("pipeline/training/checkpoint.py", "BETWEEN_SAVES = 2.0", "BETWEEN_SAVES = 0.1")
    starts = []
    with project.start("dvc", "repro") as process:
        starts += [time.monotonic() for line in process.stdout if "Running stage" in line]
    project.commit()
    ends = [*starts[1:], time.monotonic()]
    return project, {s: end - start for s, start, end in zip(STAGES, starts, ends, strict=True)}


@not_on_windows("process groups to signal")
def test_twenty_kills_at_random_moments(longer):
    project, seconds = longer
    expected, rng, resumed = results_in(project.path), random.Random(0), 0
    for stage in [*STAGES * 2, *["train", "evaluate"] * 3]:
        forget_results(project, stage)
        with project.start("dvc", "repro", start_new_session=True) as process:
            read_until(process, f"Running stage '{stage}'")
            time.sleep(rng.random() * 0.9 * seconds[stage])
            os.killpg(process.pid, signal.SIGKILL)
        resumed += "Resuming" in assert_recovers(project, expected, killed=True)
    assert resumed


@not_on_windows("process groups to signal")
def test_ctrl_c_resumes(longer):
    project, _ = longer
    expected = results_in(project.path)
    forget_results(project, "train")
    with project.start("dvc", "repro", start_new_session=True) as process:
        assert any(list(project.path.glob("checkpoints/*.checkpoint")) for _ in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stdout.read()
    assert "Resuming" in assert_recovers(project, expected)


@pytest.mark.parametrize(
    ("name", "bytes_left"),
    [(".dvc/tmp/rwlock", 0), ("dvc.lock", 0), ("dvc.lock", 8192), ("models/.a1B2.tmp", 0)],
)
def test_what_a_kill_inside_dvc_leaves_has_a_cure(project, name, bytes_left):
    expected = results_in(project.path)
    (project.path / name).touch()
    os.truncate(project.path / name, bytes_left)
    assert_recovers(project, expected, killed=True)


@not_on_windows("limit on a file's size")
def test_a_write_that_runs_out_of_room(project):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    expected = results_in(project.path)
    forget_results(project, "augment")
    output = project.run("dvc", "repro", fails=True, preexec_fn=limit_file_size)
    assert "cannot write data/augmented/train_images.npy" in the_error(output)
    assert not list(project.path.glob("data/augmented/*"))
    assert_recovers(project, expected)
