import pytest
import scipy.io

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
