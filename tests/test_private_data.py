"""Every route trains on the user's data or stops, and none puts it into git."""

import re
import shutil

import numpy as np
import pytest

from pipeline.base.files import existing_files
from pipeline.base.private_data import prepare_data_paths
from tests.project import the_error
from tests.systems import WINDOWS, link


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    for name in ("own/b", "own/.hidden", "own/Thumbs.db", "far/a"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for name, target in {"own/7": "far", "far/back": "own", "own/gone": "nowhere"}.items():
        link(tmp_path / name, tmp_path / target)
    assert existing_files(tmp_path / "own") == [tmp_path / "own/7/a", tmp_path / "own/b"]


def test_dvc_sees_a_linked_folder_and_what_is_added_to_it(project, mnist):
    def sevens():
        return np.sum(np.load(project.path / "data/converted/train_labels.npy") == 7)

    before, places = sevens(), 1000 + np.flatnonzero(mnist.labels[1000:] == 7)
    (far := project.path.parent / "far/7").mkdir(parents=True)
    link(project.path / "data/own/7", far)
    for count in (2, 3):
        project.add_pictures("../far", mnist.take(places[:count]))
        assert project.repro("convert") == ["convert"]
        assert sevens() == before + 10 * count


def test_git_is_offered_none_of_it(project, monkeypatch):
    monkeypatch.chdir(project.path)
    pattern = "#a[ ]notes.csv" if WINDOWS else "#a*.csv"
    names = "data/own/3/a.png", "data/raw/mnist/a.csv", "data/a.zip", "my [own]/3/a.png", pattern
    for name in (*names, "#a notes.csv"):
        (project.path / name).parent.mkdir(parents=True, exist_ok=True)
        (project.path / name).touch()
    for _ in range(2):
        prepare_data_paths("my [own]", str(project.path / pattern), "..", "/", None)
    assert project.changes() == '?? "#a notes.csv"\n'
    assert (project.path / ".git/info/exclude").read_text().count("own") == 1


@pytest.mark.slow
def test_experiments_train_on_it_and_leave_it_out_of_git(project, mnist):
    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))
    project.run("dvc", "exp", "run", "--temp", "--name", "unchanged")
    assert "differ in their training data." in project.digits("compare", "HEAD", "unchanged")

    shutil.copytree(project.path / "data/raw/mnist", project.path / "download")
    shutil.move(project.path / "data/own", project.path / "pictures")
    changes = "-S", "data.path=download", "-S", "data.own=pictures"
    project.run("dvc", "exp", "run", "--temp", "--name", "moved", *changes)
    assert project.changes() == ""
    project.run("dvc", "exp", "run", "--name", "here", *changes)
    for name in ("moved", "here"):
        assert "same data, code and weights" in project.digits("compare", "unchanged", name)
    project.commit()
    objects = project.run("git", "rev-list", "--all", "--objects")
    assert not re.search(r" (pictures|download|data/own/\d)", objects)

    shutil.move(project.path / "pictures", project.path.parent)
    output = project.run("dvc", "exp", "run", "--temp", "-S", "data.own=../pictures", fails=True)
    advice = the_error(output).rpartition(" as ")[2]
    project.run("dvc", "exp", "run", "--temp", "--name", "far", "-S", f"data.own={advice}")
    assert "same data, code and weights" in project.digits("compare", "unchanged", "far")


@pytest.mark.slow
def test_what_was_trained_on_outlives_dvc_exp_apply(project, mnist):
    def pictures(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.png")}

    own = project.path / "data/own"
    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))
    project.run("dvc", "add", "data/own")
    project.commit()
    project.run("dvc", "exp", "run", "--temp", "--name", "earlier", "-S", "seed=1")
    assert "no data that is gone" in project.digits("recover")

    project.add_pictures("data/own", mnist.take(slice(1000, 1020)))
    next(own.glob("*/0.png")).write_bytes(next(own.glob("*/1.png")).read_bytes())
    project.app("hydra.run.dir=outputs/run")
    before = pictures(own)
    project.run("dvc", "exp", "apply", "earlier")
    assert len(pictures(own)) == 10
    for _ in range(2):
        assert "Recovered 11 " in project.digits("recover")
    assert pictures(own) | pictures(project.path / "data/recovered/data/own") == before
    assert "data/" not in project.changes()


def test_data_among_the_outputs_is_refused_before_they_are_deleted(project):
    (project.path / "data/augmented/mine.csv").write_text("mine")
    project.edit("params.yaml", "data/raw/mnist", "data/augmented/mine.csv")
    assert re.search("overlaps data.augmented", the_error(project.run("dvc", "repro", fails=True)))
    assert (project.path / "data/augmented/mine.csv").exists()


def test_git_leaves_the_line_endings_of_data_alone(project, tmp_path):
    files = {
        "data/raw/a.csv": b"1,2\r\n",
        "data/raw/b.md": b"1\r\n",
        "a.txt": b"1\r\n",
        "b": b"1\n",
    }
    for name, content in files.items():
        (project.path / name).write_bytes(content)
    project.run("git", "-c", "core.autocrlf=true", "add", "--force", *files)
    project.commit()
    project.run("git", "-c", "core.autocrlf=true", "clone", ".", tmp_path / "clone")
    assert {name: (tmp_path / "clone" / name).read_bytes() for name in files} == files
