import io
import os
import shutil
import sys
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np
import pytest
from filelock import FileLock

from pipeline import api, cli
from pipeline.base.digits import save_digits
from pipeline.base.workspace import Workspace
from pipeline.numerics import running
from pipeline.settings.schema import Data, Model, Settings, Train
from pipeline.stages.augment import augment
from pipeline.stages.configure import configure
from pipeline.stages.convert import convert
from pipeline.stages.everything import run_from_training
from tests.project import ROOT, Project, shipped_digits


@pytest.fixture(scope="session")
def mnist():
    return shipped_digits("mnist_train")


@pytest.fixture(scope="session")
def mnist_test():
    return shipped_digits("mnist_test")


@pytest.fixture(scope="session")
def samples():
    """Other people's files, which are not part of the project."""
    folder = ROOT.parent / "shared/samples"
    if not folder.is_dir():
        pytest.skip("no folder of sample files beside the checkout")
    return folder


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory, mnist, mnist_test):
    """Each of pytest's workers gets a copy of the one that the first of them makes."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    project = Project(shared / "original/project")
    with FileLock(shared / "lock"):
        if not (shared / "done").exists():
            Project.from_checkout(project.path)
            project.use_digits(mnist.take(slice(600)), mnist_test.take(slice(300)))
            project.edit("conf/recipe/default.yaml", "hidden: [1024]", "hidden: [40]")
            (project.path / "dvc.lock").unlink()  # it is about other digits
            project.run("dvc", "repro")
            project.commit()
            (shared / "done").touch()
    return project.copy_to(tmp_path_factory.mktemp("finished") / "project")


@pytest.fixture
def project(finished_project, tmp_path_factory):
    """The project on a slice of MNIST, after `dvc repro` and a commit."""
    # A short path: DVC's run cache adds 150 characters, and Windows allows 260.
    return finished_project.copy_to(tmp_path_factory.mktemp("copy") / "project")


@pytest.fixture(scope="session")
def model(tmp_path_factory, mnist):
    """The weight file of a quick network that gets about 97% right."""
    path = tmp_path_factory.mktemp("model") / "network.safetensors"
    settings = {"model.hidden": [128], "train.epochs": 4}
    api.save(api.train(*mnist.take(slice(15_000)), settings=settings), path)
    return path


@pytest.fixture(scope="session")
def make_run(tmp_path_factory, mnist, mnist_test):
    """Runs every stage in this process, on few digits, and fills a folder as a Hydra job does."""
    path = tmp_path_factory.mktemp("few") / "digits.npz"
    (x, y), (test_x, test_y) = mnist.take(slice(600)), mnist_test.take(slice(300))
    np.savez(path, x_train=x, y_train=y, x_test=test_x, y_test=test_y)

    def make(folder, seed=0, own_test=None, data=path, **train):
        train = Train(**{"epochs": 3, "batch_size": 32, **train})
        data = Data(str(data), validation_fraction=0.1)
        settings = Settings(seed=seed, data=data, model=Model(hidden=(20,)), train=train)
        workspace = Workspace(folder, folder / "data", folder / "checkpoints")
        with redirect_stdout(io.StringIO()):
            configure(settings, workspace)
            convert(settings.data, workspace)
            if own_test:
                save_digits(own_test, workspace.converted, "own_test")
            augment(settings.augment, workspace)
            run_from_training(settings, workspace)
        return folder

    return make


@pytest.fixture(params=[(1, False), (3, False), (3, True)])
def threads(request, monkeypatch):
    """Kernels are divided among threads, however small they are."""
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", request.param[0])
    monkeypatch.setattr(running, "_LEAST_WORK_PER_THREAD", 1)
    with running.on_all_cores(by_samples=request.param[1]):
        yield


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `digits` in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["digits", *map(str, arguments)])
        try:
            cli.main()
        except SystemExit as stop:
            out, err = capsys.readouterr()
            if isinstance(stop.code, str):
                return Finished(1, out, err + stop.code)
            return Finished(stop.code, out, err)
        return Finished(0, *capsys.readouterr())

    return run


@pytest.fixture
def browser():
    """Headless Chromium, which can resolve no name."""
    driver = pytest.importorskip("playwright.sync_api", reason="`make setup` installs playwright")
    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with driver.sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[offline])


@pytest.fixture(scope="session")
def written_as(mnist_test):
    """Text to rows of MNIST's test digits, with None for a space, as `lettering` takes them."""

    def rows(text):
        pools = {str(n): iter(mnist_test.images[mnist_test.labels == n]) for n in range(10)}
        return [[next(pools[c]) if c != " " else None for c in row] for row in text.splitlines()]

    return rows
