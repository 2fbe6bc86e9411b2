import json

import pytest

from pipeline import api
from pipeline.base.digits import save_digits
from tests.project import results_in, the_error

AFTER_DATA = ["train", "evaluate", "export"]


def changed_metrics(project):
    return json.loads(project.run("dvc", "metrics", "diff", "--json"))["metrics/scores.json"]


def test_an_edit_to_params_yaml_reruns_training_alone_and_is_drawn(project):
    before = project.json("metrics/scores.json")["errors"]
    project.edit("params.yaml", "learning_rate: null", "learning_rate: 0.002")
    assert project.repro() == ["configure", *AFTER_DATA]
    after = project.json("metrics/scores.json")["errors"]
    assert changed_metrics(project)["errors"] == {
        "old": before,
        "new": after,
        "diff": after - before,
    }

    table = project.run("dvc", "metrics", "diff", "--all")
    rows = [line.split()[1] for line in table.splitlines()[1:]]
    assert rows[0] == "accuracy"
    assert len(rows) <= 16
    assert len([row for row in rows if row.startswith("digit_")]) == 10

    plots = json.loads(project.run("dvc", "plots", "diff", "--json"))
    assert not plots.get("errors")
    assert set(plots["data"]) == {
        "Loss",
        "metrics/plots/learning_curve.json",
        "Confusion matrix",
        "Errors per digit",
    }
    rows = plots["data"]["Errors per digit"][0]["content"]["data"]["values"]
    for revision, errors in {"HEAD": before, "workspace": after}.items():
        assert sum(row["errors"] for row in rows if row["rev"] == revision) == errors


def test_your_own_test_set_gets_a_row_in_the_diff(project, mnist_test):
    assert "own_accuracy" not in project.json("metrics/scores.json")
    own = mnist_test.take(slice(5000, 5050))
    save_digits(own, project.path / "data/converted", "own_test")
    assert project.repro("--single-item", "evaluate") == ["evaluate"]
    right = api.predict(api.load(project.path / "models/network.txt"), own.images) == own.labels
    assert changed_metrics(project) == {"own_accuracy": {"old": None, "new": right.mean()}}
    assert len(project.run("dvc", "metrics", "show").strip().splitlines()) == 2


def test_undoing_an_edit_brings_the_results_back_without_training(project):
    before = results_in(project.path)
    project.edit("params.yaml", "seed: 0", "seed: 1")
    project.repro()
    project.run("git", "checkout", "params.yaml")
    assert project.repro() == ["configure", "evaluate"]
    assert results_in(project.path) == before
    assert project.changes() == ""


def test_an_edit_to_conf_reruns_what_it_affects(project):
    project.edit("conf/recipe/rashid.yaml", "epochs: 5", "epochs: 4")
    assert project.repro() == ["configure"]
    project.edit("conf/recipe/default.yaml", "angles: [10, -10]", "angles: []")
    assert project.repro() == ["configure", "augment", *AFTER_DATA]
    assert changed_metrics(project)


def test_an_edit_to_a_kernel_reaches_the_compiled_code_in_other_files(project, tmp_path):
    project.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "numba")
    project.repro("--force", "--single-item", "train")
    assert project.changes() == ""
    # Only the exponential is edited, and it is compiled into functions in other files.
    project.edit("pipeline/numerics/kernels/exponential.py", "range(7, -1", "range(2, -1")
    assert project.repro()[-3:] == AFTER_DATA
    assert "learning_curve.json" in project.changes()


def test_the_same_digits_as_csv_retrain_nothing(project, mnist, mnist_test):
    (project.path / "my csv").mkdir()
    for name, digits in {
        "train": mnist.take(slice(600)),
        "test": mnist_test.take(slice(300)),
    }.items():
        rows = (",".join(map(str, [y, *x.ravel()])) for x, y in zip(*digits, strict=True))
        (project.path / f"my csv/{name}.csv").write_text("\n".join(rows))
    project.edit("params.yaml", "data/raw/mnist", "my csv")
    assert project.repro() == ["configure", "convert", "evaluate"]
    assert project.json("metrics/origin.json")["settings"]["data"]["path"] == "my csv"
    assert json.loads(project.run("dvc", "metrics", "diff", "--json")) == {}

    before = results_in(project.path)
    project.edit("my csv/test.csv", "7,0,0", "7,0")
    assert "test.csv, line 1" in the_error(project.run("dvc", "repro", fails=True))
    project.run("dvc", "checkout")
    assert results_in(project.path) == before


def test_experiments_keep_the_users_edits_and_comments(project):
    project.edit("params.yaml", "epochs: null", "epochs: 2 # my note")
    project.run("dvc", "exp", "run", "-S", "train.learning_rate=0.1")
    assert "learning_rate: 0.1\n" in (project.path / "params.resolved.yaml").read_text()
    project.run("dvc", "exp", "run", "-S", "recipe=rashid")
    assert (project.path / "models/network.txt").read_text().startswith("784\n100\n10\n")
    assert len(project.json("metrics/plots/learning_curve.json")) == 2
    params = (project.path / "params.yaml").read_text()
    assert "# my note" in params
    assert "# a file in conf/recipe" in params


@pytest.mark.slow
def test_a_queued_grid_trains_on_pictures_that_git_does_not_hold(project, mnist):
    project.add_pictures("data/own", mnist.take(slice(1000, 1010)))
    project.run("dvc", "exp", "run", "--queue", "-S", "train.learning_rate=0.002,0.1")
    assert project.digits("experiments").count(": queued") == 2
    project.run("dvc", "exp", "run", "--run-all")
    _, baseline = json.loads(project.run("dvc", "exp", "show", "--json"))
    runs = [experiment["revs"][0]["data"] for experiment in baseline["experiments"]]
    accuracy = {
        run["params"]["params.resolved.yaml"]["data"]["train"]["learning_rate"]:
        run["metrics"]["metrics/scores.json"]["data"]["accuracy"]
        for run in runs
    }  # fmt: skip
    assert accuracy[0.1] > accuracy[0.002] + 0.1
    assert project.changes() == ""

    _, head, best, worst = project.digits("experiments").splitlines()
    assert head.split()[0] == "HEAD"
    assert best.endswith(f"{accuracy[0.1]:.2%}  train.learning_rate=0.1 (other data)")
    assert worst.endswith(f"{accuracy[0.002]:.2%}  train.learning_rate=0.002 (other data)")
    assert len(worst) <= 80


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["exp", "run", "-S", "train.epochs=-1"], "train.epochs must be"),
        (["exp", "run", "-S", "+train.epohcs=1"], "did you mean train.epochs?"),
        (["exp", "run", "-S", "data.path=nowhere"], "data.path is 'nowhere'"),
    ],
)
def test_a_bad_setting_stops_before_any_work(project, command, message):
    output = project.run("dvc", *command, fails=True)
    assert message in the_error(output)
    assert "Running stage 'convert'" not in output


def test_dvc_itself_names_a_key_that_params_yaml_lacks(project):
    assert "train.epohcs" in project.run("dvc", "exp", "run", "-S", "train.epohcs=1", fails=True)


def test_a_diverged_run_saves_no_model(project):
    project.edit("params.yaml", "learning_rate: null", "learning_rate: 1000")
    assert "train.learning_rate, now 1000" in the_error(project.run("dvc", "repro", fails=True))
    assert not (project.path / "models/network.safetensors").exists()
