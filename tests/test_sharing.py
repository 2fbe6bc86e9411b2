"""The commands of docs/sharing.md."""

import shutil

import pytest

from tests.project import Project, results_in


@pytest.mark.slow
def test_results_and_added_data_reach_a_second_clone(project, tmp_path):
    shutil.copytree(project.path / "data/raw/mnist", project.path / "data/raw/mine")
    project.run("dvc", "add", "data/raw/mine")
    project.edit("params.yaml", "data/raw/mnist", "data/raw/mine")
    assert project.changes().splitlines() == [" M params.yaml", "?? data/raw/mine.dvc"]
    project.repro()
    project.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    project.commit()
    project.run("dvc", "push")

    project.run("git", "clone", ".", tmp_path / "second")
    second = Project(tmp_path / "second")
    assert not (second.path / "data/raw/mine").exists()
    assert "weights" not in second.digits("report", "HEAD")  # they come from the remote
    second.run("dvc", "pull")
    assert results_in(second.path) == results_in(project.path)
    assert second.repro() == []
    assert second.changes() == ""
    assert "HEAD is genuine" in second.digits("check", "--strict")
