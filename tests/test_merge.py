"""`digits merge`."""

from pathlib import Path

import pytest
import yaml

from pipeline.commands import merge
from tests.project import results_in, the_error
from tests.writers import put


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


@pytest.mark.parametrize("mine", ["data/own/a/b.csv", "data/own/a", "data/own/a/b.csv/c.png"])
def test_a_private_file_is_never_replaced(command, project, monkeypatch, mine):
    monkeypatch.chdir(project.path)
    project.run("git", "checkout", "-b", "theirs")
    put(project.path / "data/own/a/b.csv", b"theirs")
    project.run("git", "add", "--force", "data/own/a")
    project.commit()
    project.run("git", "checkout", "-")
    put(project.path / mine, b"mine")
    assert f"would replace {Path(mine)}," in the_error(command("merge", "theirs").err)
    assert (project.path / mine).read_bytes() == b"mine"


@pytest.mark.slow
def test_a_rebase_that_has_stopped_is_finished_with_true_results(project):
    def change(old, new):
        project.edit("params.yaml", old, new)
        project.repro()
        project.commit()

    project.run("git", "checkout", "-b", "theirs")
    change("epochs: null", "epochs: 2")
    project.run("git", "checkout", "-")
    change("learning_rate: null", "learning_rate: 0.1")
    change("seed: 0", "seed: 1")
    project.run("git", "pull", "--rebase", ".", "theirs", fails=True)
    project.digits("merge")
    assert (project.changes(), project.repro()) == ("", [])
    assert project.run("git", "rev-list", "--count", "theirs..HEAD") == "2\n"
    assert project.run("git", "branch", "--show-current").strip()
    settings = "train.epochs=2", "train.learning_rate=0.1", "seed=1"
    project.app(*settings, "hydra.run.dir=outputs/all")
    assert results_in(project.path / "outputs/all") == results_in(project.path)
