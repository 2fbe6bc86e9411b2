import shutil
import sys
from typing import NamedTuple

import pytest
import scipy.io

from pipeline import api, cli
from pipeline.base.digits import Digits
from tests.project import ROOT, Project


def _shipped(name):
    def variable(file):
        return scipy.io.loadmat(ROOT / f"data/raw/mnist/{file}.mat")[file]

    images = variable(name).reshape(-1, 28, 28).copy()
    return Digits(images, variable(f"{name}_labels").ravel().astype("int64"))


@pytest.fixture(scope="session")
def mnist():
    return _shipped("mnist_train")


@pytest.fixture(scope="session")
def mnist_test():
    return _shipped("mnist_test")


@pytest.fixture(scope="session")
def samples():
    """Other people's files, which are not part of the project."""
    folder = ROOT.parent / "shared/samples"
    if not folder.is_dir():
        pytest.skip("no folder of sample files beside the checkout")
    return folder


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory, mnist, mnist_test):
    project = Project.from_checkout(tmp_path_factory.mktemp("finished") / "project")
    project.use_digits(mnist.take(slice(600)), mnist_test.take(slice(300)))
    project.edit("conf/recipe/default.yaml", "hidden: [1024]", "hidden: [40]")
    project.run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    """The project on a slice of MNIST, after `dvc repro` and a commit."""
    return finished_project.copy_to(tmp_path / "project")


@pytest.fixture(scope="session")
def model(tmp_path_factory, mnist):
    """The weight file of a quick network that gets about 97% right."""
    path = tmp_path_factory.mktemp("model") / "network.safetensors"
    settings = {"model.hidden": [128], "train.epochs": 4}
    api.save(api.train(*mnist.take(slice(15_000)), settings=settings), path)
    return path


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
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[offline])
