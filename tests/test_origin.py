"""A result names what made it, whatever has happened beside it since."""

import ast
import json
import shutil

import numpy as np
import pytest

from pipeline.base.origin import without_comments
from tests.project import ROOT, results_in, the_error

OLD_RUN = ROOT / "tests/fixtures/format_1_run"  # commit 07dfd4a wrote it, from `project`'s digits


def compared(command, *runs):
    return json.loads(command("compare", "--json", *runs).out)


def test_only_comments_and_docstrings_are_left_out_of_the_code():
    def meaning(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                node.body = node.body[ast.get_docstring(node) is not None :]
        return ast.dump(tree)

    source = (
        (ROOT / "pipeline/base/private_data.py").read_text()
        + r"""
marks = '#', "'#", "\\", '\'#', f"{1:#x}"  # it's a "comment
"""
    )
    lines = without_comments(source)
    assert meaning("\n".join(lines)) == meaning(source)
    assert lines[-1].endswith('{1:#x}"')
    reworded = (
        source.replace("# ", "# So ").replace('"""In', '"""All in').replace("\n\n", "\n\n#\n")
    )
    assert without_comments(reworded) == lines


@pytest.mark.slow
def test_partial_and_failed_runs_leave_the_scores_with_their_own_settings(
    project, command, monkeypatch
):
    monkeypatch.chdir(project.path)
    project.edit("params.yaml", "learning_rate: null", "learning_rate: 0.002")
    project.edit("params.yaml", "validation_fraction: null", "validation_fraction: 0.2")
    project.repro("configure")
    project.repro("--force", "--single-item", "evaluate")
    facts = compared(command, "HEAD")
    assert facts["settings"] == {}
    assert "data.validation_fraction, train.learning_rate" in facts["notes"][0]
    assert command("report").status == 0
    assert "<dd>0.3</dd>" in (project.path / "report.html").read_text()

    project.repro("convert")
    output = project.run("dvc", "repro", "--single-item", "evaluate", fails=True)
    assert "was not trained on" in the_error(output)
    assert "not a finished run" in the_error(command("compare", "HEAD").err)

    project.run("git", "checkout", "metrics")
    project.repro("train")
    assert compared(command, "HEAD")["settings"] == {}
    assert "do not give its scores" in the_error(command("report").err)
    assert command("report", "HEAD").status == 0


@pytest.mark.slow
def test_an_edit_to_the_code_is_named_and_one_to_a_comment_changes_no_result(project):
    before = results_in(project.path)
    project.edit("pipeline/images/__init__.py", '"""', '# A comment.\n"""More words. ')
    assert "train" in project.repro()
    assert results_in(project.path) == before

    with (project.path / "pipeline/images/__init__.py").open("a") as file:
        file.write("UNUSED = 1\n")
    project.app("hydra.run.dir=edited", "seed=1")
    assert "differ in their settings and code (pipeline/images)" in project.digits(
        "compare", "HEAD", "edited"
    )

    project.run("git", "checkout", "pipeline")
    project.edit("pipeline/stages/augment.py", "originals, settings)", "originals, Augment())")
    project.repro()
    assert "training data and code (pipeline/stages/augment.py)" in project.digits(
        "compare", "HEAD"
    )


def test_other_data_under_the_same_name(command, make_run, tmp_path, mnist, mnist_test):
    def run(name, train, test):
        (x, y), (test_x, test_y) = mnist.take(train), mnist_test.take(test)
        np.savez(tmp_path / "digits.npz", x_train=x, y_train=y, x_test=test_x, y_test=test_y)
        return make_run(tmp_path / name, data=tmp_path / "digits.npz")

    first = run("first", slice(600), slice(300))
    command("report", "first")
    hashes = (first / "report.html").read_text().partition("SHA-256")[2]

    run("more", slice(700), slice(300))
    assert "differ in their training data and validation data" in (
        command("compare", "first", "more").out
    )
    assert "training images and labels have changed" in command("report", "first").err
    page = (first / "report.html").read_text()
    assert page.partition("SHA-256")[2] == hashes
    assert "confident mistakes" in page
    assert "Training images" not in page

    run("other", slice(600), slice(300, 600))
    output = command("compare", "first", "other").out
    assert "differ in their test data." in output
    assert "no paired test" in output
    assert "McNemar" not in output
    (tmp_path / "digits.npz").unlink()
    assert "cannot be read now" in command("report", "first").err


@pytest.mark.parametrize("file", ["scores.json", "mistakes.json", "origin.json"])
def test_files_from_two_runs_are_no_result(command, make_run, tmp_path, file):
    one, other = (make_run(tmp_path / str(seed), seed) for seed in (0, 1))
    shutil.copy(other / "metrics" / file, one / "metrics")
    assert "from several runs" in the_error(command("show", "0").err)


def test_results_in_format_1_still_open(project, command, monkeypatch):
    monkeypatch.chdir(project.path)
    shutil.copytree(OLD_RUN, "outputs/old")
    assert command("report", "outputs/old").err == ""
    assert "confident mistakes" in (project.path / "outputs/old/report.html").read_text()

    shutil.rmtree("metrics")
    shutil.copytree(OLD_RUN, ".", dirs_exist_ok=True)
    project.commit()
    for old in ("outputs/old", "HEAD"):
        facts = compared(command, old, "HEAD~1")
        changed = {"model.hidden", "train.epochs", "train.batch_size", "train.learning_rate"}
        assert set(facts["settings"]) == changed
        assert (facts["differs"]["train"], facts["differs"]["code"]) == (None, None)
        assert facts["test"]["a"] == project.json("metrics/scores.json")["accuracy"]
        assert facts["test"]["p"] > 0
    assert "may differ" in command("compare", "HEAD", "HEAD~1").out
