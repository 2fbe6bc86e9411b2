"""A claimed result can be checked."""

import hashlib
import shutil

import pytest

from tests.project import Project, stages_in, the_error

pytestmark = pytest.mark.slow


def forge(project, name="metrics/scores.json", old='"accuracy": 0.', new='"accuracy": 0.99'):
    """Edit a result, and dvc.lock to match."""

    def entry():
        content = (project.path / name).read_bytes()
        return f"md5: {hashlib.md5(content).hexdigest()}\n      size: {len(content)}"

    before = entry()
    project.edit(name, old, new)
    project.edit("dvc.lock", before, entry())
    project.commit()


def test_forged_scores_are_found_out(project):
    forge(project)
    assert project.repro() == []
    message = the_error(project.digits("check", fails=True))
    assert "NOT genuine: it claims a test accuracy of 99." in message
    assert message.endswith("These differ: metrics/scores.json")

    project.run("dvc", "remove", "evaluate")
    project.run("git", "checkout", "metrics")
    project.commit()
    assert "running it gives none" in the_error(project.digits("check", fails=True))

    output = project.digits("check", "HEAD~2", "--strict")
    assert "HEAD~2 is genuine" in output
    assert "differs from this workspace's, in dvc.yaml." in output
    assert project.changes() == ""


def test_a_stale_lock_file_fails_only_a_strict_check(project, mnist):
    project.edit("pipeline/stages/export.py", "\n\n", "\n\n# A comment.\n")
    project.commit()
    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))  # not part of that commit
    assert "But its dvc.lock is out of date" in project.digits("check")
    assert "dvc.lock is out of date" in the_error(project.digits("check", "--strict", fails=True))


def test_an_experiment_on_private_pictures_needs_those_pictures(project, mnist):
    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))
    project.run("dvc", "exp", "run", "--name", "mine")
    assert "mine is genuine" in project.digits("check", "mine", "--strict")
    next(project.path.glob("data/own/*/*.png")).unlink()
    assert "cannot be checked" in the_error(project.digits("check", "mine", fails=True))


def test_the_first_make_repro_in_a_clone_takes_nothing_on_trust(project, tmp_path):
    genuine = project.json("metrics/scores.json")
    forge(project)
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    first, second = (clone.run("make", "repro") for _ in range(2))
    assert (len(stages_in(first)), stages_in(second)) == (6, [])
    assert clone.json("metrics/scores.json") == genuine
    assert clone.changes() == " M dvc.lock\n M metrics/scores.json\n"
    assert f"all    {genuine['accuracy']:.2%}" in second
    assert "Installing" not in second


def test_data_from_anywhere_in_the_commit_is_named(project):
    shutil.copytree(project.path / "data/raw/mnist", project.path / "easy")
    project.run("git", "checkout", "-b", "student")
    project.run("git", "add", "easy")
    project.edit("params.yaml", "data/raw/mnist", "easy")
    project.repro()
    project.commit()
    project.run("git", "checkout", "-")
    verdict = project.digits("check", "student").partition("is genuine")[2]
    assert "data.path=easy" in verdict and "easy/mnist_test.mat" in verdict


def test_a_student_with_private_pictures_can_hand_in_either_way(project, mnist, tmp_path):
    project.run("git", "clone", ".", tmp_path / "lecturer")
    lecturer = Project(tmp_path / "lecturer")

    def handed_in(fails=False):
        project.repro()
        project.commit()
        lecturer.run("git", "fetch", project.path, "HEAD")
        return lecturer.digits("check", "FETCH_HEAD", fails=fails)

    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))
    assert "git add --force" in the_error(handed_in(fails=True))
    assert "Nobody else can check it: git lacks files in data/own" in project.digits("check")
    project.edit("params.yaml", "own: data/own", "own: null")
    assert "is genuine" in handed_in()
    project.edit("params.yaml", "own: null", "own: data/own")
    project.run("git", "add", "--force", "data/own")
    assert "is genuine" in handed_in()
