"""Hydra's Optuna sweeper."""

import sys
from importlib.util import find_spec

import pytest
import yaml

from tests.project import results_in, the_error
from tests.test_sweeps import table_in

pytestmark = pytest.mark.skipif(not find_spec("optuna"), reason="needs the optuna extra")
SEARCH = "-m", "hydra/sweeper=optuna"


@pytest.mark.slow
def test_a_search_maximises_validation_accuracy_past_diverged_trials(project):
    space = "train.learning_rate=tag(log,interval(0.001,1000))", "model.hidden=[8],[16]"
    search = *SEARCH, *space, "train.epochs=2"
    # The first ten trials are drawn at random; Optuna chooses the rest.
    output = project.app(*search, "hydra.sweeper.n_trials=12", "hydra.sweep.dir=multirun/s")
    folder = project.path / "multirun/s"
    rows = table_in(folder)
    assert "diverged" in output
    assert (len(rows), rows[-1]["failed"]) == (12, "1")
    scores = [float(row["validation_accuracy_mean"] or 0) for row in rows]
    assert scores == sorted(scores, reverse=True)
    chosen = yaml.safe_load((folder / "optimization_results.yaml").read_text())
    assert chosen["best_value"] == pytest.approx(scores[0], abs=1e-6)
    assert f"-S train.learning_rate={rows[0]['train.learning_rate']} " in output.splitlines()[-1]

    project.app(*search, "hydra.sweeper.n_trials=4", "hydra.sweep.dir=multirun/again")
    again = table_in(project.path / "multirun/again")
    assert [row for row in again if row not in rows] == []


@pytest.mark.parametrize(
    "choice", ["recipe=fast", "recipe=default,rashid", "data.validation_fraction=0.1,0"]
)
def test_a_search_without_a_validation_set_is_refused_at_once(project, choice):
    output = project.app(*SEARCH, "train.learning_rate=interval(0.01,0.5)", choice, fails=True)
    assert output.strip() == the_error(output)
    assert "add data.validation_fraction=0.1" in output
    assert not (project.path / "multirun").exists()


@pytest.mark.slow
def test_a_search_on_workers_gives_weights_that_dvc_repeats(project):
    pytest.importorskip("joblib")
    space = "train.learning_rate=interval(0.01,0.5)", "hydra.sweeper.n_trials=4"
    settings = "recipe=rashid", "data.validation_fraction=0.1", "hydra/launcher=joblib"
    output = project.app(*SEARCH, *space, *settings, "hydra.sweep.dir=multirun/s")
    project.run(output.splitlines()[-1], shell=True)
    folder = project.path / "multirun/s"
    assert results_in(project.path) == results_in(folder / table_in(folder)[0]["folders"])


@pytest.mark.slow
def test_a_search_in_which_every_trial_fails_is_a_failure(project):
    space = "train.learning_rate=interval(1e6,1e7)", "hydra.sweeper.n_trials=2"
    assert "dvc exp run" not in project.app(*SEARCH, *space, fails=True)


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="Optuna 2.10 stores no study there")
def test_a_resumed_search_draws_new_trials(project):
    stored = "hydra.sweeper.storage=sqlite:///s.db", "hydra.sweeper.study_name=s"
    space, rates = ("train.learning_rate=interval(0.01,0.5)", "hydra.sweeper.n_trials=2"), set()
    for turn in "abc":
        project.app(*SEARCH, *stored, *space, f"hydra.sweep.dir=multirun/{turn}")
        rates |= {row["train.learning_rate"] for row in table_in(project.path / f"multirun/{turn}")}
    assert len(rates) == 6


@pytest.mark.slow
def test_a_trial_that_is_drawn_twice_is_one_network(project):
    space = "model.hidden=[8],[16]", "hydra.sweeper.n_trials=4"
    project.app(*SEARCH, *space, "hydra.sweep.dir=multirun/s")
    assert {(row["runs"], row["failed"]) for row in table_in(project.path / "multirun/s")} == {
        ("1", "0")
    }
