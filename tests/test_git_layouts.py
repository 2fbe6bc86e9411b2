"""The project works wherever git does: in a sub-folder, a hook, a worktree and a thin clone."""

import re
import shutil

import pytest

from tests.project import ROOT, Project, the_error
from tests.systems import not_on_windows


@pytest.fixture
def nested(project):
    """The project as the folder `project` of a larger repository."""
    shutil.move(project.path / ".git", project.path.parent)
    (project.path.parent / ".gitignore").write_text("/dvc-site-cache")
    project.commit()
    return project


def other_seed(project, branch="other"):
    project.run("git", "checkout", "-b", branch)
    project.edit("params.yaml", "seed: 0", "seed: 1")
    project.repro()
    project.commit()
    project.run("git", "checkout", "-")


def test_revisions_in_a_sub_folder(nested, command, monkeypatch):
    for folder in (nested.path, nested.path / "docs"):
        monkeypatch.chdir(folder)
        assert "same settings, data, code and weights" in command("compare", "HEAD", "HEAD").out
        assert command("report", "HEAD").err == ""
        assert "Back-query" in (folder / "report.html").read_text()


@pytest.mark.slow
def test_experiments_checking_and_merging_in_a_sub_folder(nested):
    nested.run("dvc", "exp", "run", "--temp", "--name", "mine", "-S", "seed=2")
    assert "seed=2" in nested.digits("experiments")
    assert "mine is genuine" in nested.digits("check", "mine", "--strict")

    other_seed(nested)
    (nested.path.parent / "draft.txt").write_text("unfinished")
    nested.run("git", "add", "../draft.txt")
    assert "draft.txt has changes" in the_error(nested.digits("merge", "other", fails=True))
    nested.run("git", "restore", "--staged", "../draft.txt")
    nested.run("git", "merge", "--no-commit", "--no-ff", "other")
    nested.run("git", "add", "../draft.txt")
    assert "draft.txt is staged" in the_error(nested.digits("merge", fails=True))
    nested.run("git", "restore", "--staged", "../draft.txt")
    nested.digits("merge")
    assert nested.changes() == "?? draft.txt\n"


@pytest.mark.slow
@not_on_windows("a shell script as a hook")
def test_checking_from_a_hook_in_a_linked_worktree(project, tmp_path):
    project.run("git", "init", "--bare", tmp_path / "remote")
    project.run("git", "worktree", "add", tmp_path / "tree", "-b", "work")
    hook = project.path / ".git/hooks/pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\npython -m pipeline.cli check --strict\n")
    hook.chmod(0o755)
    tree = Project(tmp_path / "tree")
    assert "HEAD is genuine" in tree.run("git", "push", tmp_path / "remote", "work")
    assert (tree.run("git", "branch", "--show-current"), tree.changes()) == ("work\n", "")


@pytest.mark.slow
def test_a_branch_in_a_partial_clone(project, tmp_path):
    other_seed(project)
    project.run("git", "config", "uploadpack.allowFilter", "true")
    project.run("git", "clone", "--filter=blob:none", project.path.as_uri(), tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.environment.pop("GIT_NO_LAZY_FETCH", None)
    assert re.search(r"seed +0 +1", clone.digits("compare", "HEAD", "origin/other"))
    assert "origin/other is genuine" in clone.digits("check", "origin/other")


@pytest.mark.slow
@not_on_windows("sh")
def test_the_manuals_ci_recipe_in_a_shallow_clone_of_a_new_project(tmp_path, mnist, mnist_test):
    Project(tmp_path).run("python", "-m", "pipeline.cli", "init", "new")
    project = Project(tmp_path / "new")
    project.sign()
    project.use_digits(mnist.take(slice(600)), mnist_test.take(slice(300)))
    project.repro()
    project.run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    project.commit()
    project.run("git", "checkout", "-b", "proposal")
    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))
    project.run("dvc", "add", "data/own")
    project.repro()
    project.commit()
    project.run("dvc", "push")

    project.run("git", "clone", "--depth", "1", project.path.as_uri(), tmp_path / "ci")
    ci, manual = Project(tmp_path / "ci"), (ROOT / "docs/comparing.md").read_text()
    assert "shallow clone" in the_error(ci.digits("compare", "origin/main", fails=True))
    recipe = re.search(r"## In a pull request.*?```sh\n(.*?)```", manual, re.S)[1]
    output = ci.run("sh", "-ec", recipe)
    assert "HEAD is genuine" in output and "Nobody else" not in output
    assert "They differ in their training data." in (ci.path / "comment.md").read_text()
