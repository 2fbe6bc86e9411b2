"""`digits merge`."""

import pytest
import yaml

from pipeline.commands import merge
from tests.project import results_in, the_error


@pytest.mark.slow
def test_two_branches_that_each_changed_a_setting(project):
    project.run("git", "branch", "ours")
    project.run("git", "checkout", "-b", "theirs")
    project.run("dvc", "exp", "run", "-S", "train.learning_rate=0.1")
    project.commit()
    project.run("git", "checkout", "ours")
    project.edit("params.yaml", "epochs: null", "epochs: 2 # my note")
    project.repro()
    project.commit()

    project.digits("merge", "theirs")
    assert project.changes() == ""
    assert len(project.run("git", "rev-parse", "HEAD^1", "HEAD^2").split()) == 2
    assert "# my note" in (project.path / "params.yaml").read_text()
    assert project.repro() == []
    project.app("train.epochs=2", "train.learning_rate=0.1", "hydra.run.dir=outputs/both")
    assert results_in(project.path / "outputs/both") == results_in(project.path)


@pytest.fixture
def branches(project, monkeypatch):
    """Makes two branches with an edit to params.yaml in each. The pipeline is not run."""
    monkeypatch.chdir(project.path)
    monkeypatch.setattr(merge, "dvc", lambda *_: True)

    def make(ours, theirs):
        for switch, edit in [(("-b", "theirs"), theirs), (("-",), ours)]:
            project.run("git", "checkout", *switch)
            project.edit("params.yaml", *edit)
            project.edit("dvc.lock", "schema", f"# {switch}\nschema")
            project.commit()

    return make


def settings(project):
    return yaml.safe_load((project.path / "params.yaml").read_text())


def test_neighbouring_lines_and_a_merge_that_git_began(command, project, branches):
    branches(("activation: null", "activation: tanh"), ("hidden: null", "hidden:\n  - 8\n  - 4"))
    expected = settings(project)
    expected["model"]["hidden"] = [8, 4]
    project.run("git", "merge", "theirs", fails=True)
    assert "<<<" not in (project.path / "dvc.lock").read_text()
    assert command("merge").status == 0
    assert settings(project) == expected
    assert project.changes() == ""


def test_a_setting_that_both_changed_is_the_users_to_choose(command, project, branches):
    branches(("seed: 0", "seed: 1"), ("seed: 0", "seed: 2"))
    assert "both branches changed seed, to 1 and to 2" in the_error(command("merge", "theirs").err)
    project.run("git", "checkout", "--theirs", "params.yaml")
    assert "finish editing params.yaml" in the_error(command("merge").err)
    project.run("git", "add", "params.yaml")
    assert command("merge").status == 0
    assert (settings(project)["seed"], project.changes()) == (2, "")


def test_it_starts_only_from_a_commit(command, project, monkeypatch):
    monkeypatch.chdir(project.path)
    assert "name the branch" in the_error(command("merge").err)
    assert "nowhere" in the_error(command("merge", "nowhere").err)
    project.edit("params.yaml", "seed: 0", "seed: 1")
    assert "params.yaml has changes" in the_error(command("merge", "HEAD").err)
