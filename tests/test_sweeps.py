import csv
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from pipeline.configuration.composing import compose, composed_settings
from pipeline.configuration.params import read_params
from pipeline.configuration.provenance import Sources
from pipeline.sweeps.outcomes import Outcome
from pipeline.sweeps.overrides import edits_to_repeat
from pipeline.sweeps.summary import summarise
from tests.project import ROOT, results_in, the_error
from tests.test_hydra_app import inside

GRID = "-m", "augment.angles=[],[5]", "seed=0,1"


def table_in(folder):
    return list(csv.DictReader((folder / "summary.csv").read_text().splitlines()))


def count_in_logs(folder, text):
    return sum(text in log.read_text() for log in folder.glob("*/log.txt"))


def test_a_sweep_shares_its_data_and_ends_with_a_table(project):
    output = project.app(*GRID, "train.epochs=2", "hydra.sweep.dir=multirun/s")
    folder = project.path / "multirun/s"
    assert (count_in_logs(folder, "Read 600"), count_in_logs(folder, "became")) == (1, 2)
    assert not list(folder.rglob("*.npy"))

    rows = table_in(folder)
    rows.sort(key=lambda row: row["folders"])
    assert [row["augment.angles"] for row in rows] == ["[]", "[5]"]
    assert "train.epochs" not in rows[0]
    for row, jobs in zip(rows, ([0, 1], [2, 3]), strict=True):
        scores = [project.json(folder / f"{n}/metrics/scores.json")["accuracy"] for n in jobs]
        mean, sd = statistics.mean(scores), statistics.stdev(scores)
        assert float(row["accuracy_mean"]) == pytest.approx(mean, abs=1e-6)
        assert float(row["accuracy_sd"]) == pytest.approx(sd, abs=1e-6)
        assert f"{100 * mean:.2f} ± {100 * sd:.2f}" in output

    project.app("augment.angles=[5]", "seed=1", "train.epochs=2", "hydra.run.dir=outputs/alone")
    assert results_in(folder / "3") == results_in(project.path / "outputs/alone")


def test_a_sweep_outlives_a_failed_job(project):
    arguments = "-m", "train.learning_rate=0.1,1000,0.2", "hydra.sweep.dir=multirun/s"
    error = the_error(project.app(*arguments, fails=True))
    assert "diverged" in error
    assert "job 1: train.learning_rate=1000" in error
    rows = table_in(project.path / "multirun/s")
    assert [(row["runs"], row["failed"]) for row in rows] == [("1", "0"), ("1", "0"), ("0", "1")]


def test_text_in_the_table_is_not_a_formula(tmp_path):
    outcomes = [Outcome(n, [f"data.path={path}"]) for n, path in enumerate(["=1+1", "a,b"])]
    summarise(outcomes, tmp_path / "summary.csv")
    assert [row["data.path"] for row in table_in(tmp_path)] == ["'=1+1", "a,b"]


def test_rows_are_sorted_by_validation_and_never_by_the_test_set(tmp_path):
    def order(*scores):
        outcomes = [Outcome(n, [f"x={n}"], scores=row, error="") for n, row in enumerate(scores)]
        summarise(outcomes, tmp_path / "summary.csv")
        return [row["x"] for row in table_in(tmp_path)]

    good, bad = {"accuracy": 0.9}, {"accuracy": 0.8}
    assert order(bad, good) == ["0", "1"]
    validated = good | {"validation_accuracy": 0.5}, bad | {"validation_accuracy": 0.6}
    assert order(good, *validated) == ["2", "1", "0"]


def test_the_last_line_makes_the_best_row_the_tracked_pipeline(project):
    (project.path / "data/raw/mnist").rename(project.path / "data/raw/l'été (1)")
    project.edit("params.yaml", "  batch_size: null\n", "")
    project.edit("params.yaml", "hidden: null", "hidden: [12]")
    typed = "data.path=raw/l'été (1)", "recipe=bigmoyan,rashid", "-m", "train.batch_size=2"
    typed += "data.validation_fraction=0.1", "train.epochs=${train.batch_size}", "seed=3,4"
    folder = inside(project, "data")
    output = folder.app(*typed, "train.weight_decay=1e-7", "hydra.sweep.dir=s")
    assert "Recipe bigmoyan: params.yaml overrides model.hidden ([9] -> [12])\n" in output
    assert "Recipe rashid: params.yaml overrides model.hidden ([100] -> [12])\n" in output

    best, other = table_in(folder.path / "s")
    assert float(best["validation_accuracy_mean"]) > float(other["validation_accuracy_mean"])
    assert {best["folders"], other["folders"]} == {"0 1", "2 3"}
    folder.run(output.splitlines()[-1], shell=True)
    assert results_in(project.path) == results_in(folder.path / "s" / best["folders"][0])
    assert "# a file in conf/recipe" in (project.path / "params.yaml").read_text()


def test_no_command_is_offered_for_what_params_yaml_cannot_say():
    overrides, params = ["data.own=null"], read_params(ROOT)
    settings = composed_settings(ROOT, overrides)
    sources = Sources(ROOT, params.edits, compose(ROOT, params, overrides))
    assert edits_to_repeat(settings, sources, overrides) == overrides
    sources.recipe = sources.recipe | {"data.own": "a recipe's pictures"}
    assert edits_to_repeat(settings, sources, overrides) is None


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local", "ray"])
def test_every_launcher_gives_the_bytes_of_a_serial_run(project, launcher):
    pytest.importorskip(launcher.removesuffix("_local"))
    grid = *GRID, "train.epochs=1,0"
    serial, other = project.path / "multirun/serial", project.path / "multirun/other"
    project.app(*grid, "hydra.sweep.dir=multirun/serial", fails=True)
    with TemporaryDirectory() as short:  # Ray's sockets need a short path
        project.environment |= {"RAY_TMPDIR": short, "RAY_ADDRESS": "local"}
        chosen = f"hydra/launcher={launcher}", "hydra.sweep.dir=multirun/other"
        output = project.app(*grid, *chosen, fails=True)
        logs = {path.name: path for path in Path(short).glob("ray/session_latest/logs/*")}
        if launcher == "ray":
            assert "dashboard.log" not in logs
            assert "127.0.0.1" in logs["raylet.out"].read_text()
    assert output.count("error: train.epochs must be") == 4
    assert table_in(other) == table_in(serial)
    for job in "0246":
        assert results_in(other / job) == results_in(serial / job)
    assert (count_in_logs(other, "Read 600"), count_in_logs(other, "became")) == (1, 2)


@pytest.mark.slow
def test_joblib_divides_the_cores_among_its_workers(project):
    joblib = pytest.importorskip("joblib")
    del project.environment["NUMBA_NUM_THREADS"]
    spy = 'import numba\nprint("threads:", numba.config.NUMBA_NUM_THREADS)\n'
    project.edit("pipeline/sweeps/shared_data.py", "\ndef run_on", f"{spy}\ndef run_on")
    project.app(*GRID, "hydra/launcher=joblib", "hydra.sweep.dir=multirun/s")
    folder = project.path / "multirun/s"
    assert 1 <= count_in_logs(folder, "threads:") <= joblib.cpu_count()
    assert count_in_logs(folder, "threads: 1\n") == count_in_logs(folder, "threads:")


@pytest.mark.slow
def test_a_lost_worker_ends_the_sweep_with_its_table(project):
    pytest.importorskip("joblib")
    crash = "    if settings.seed == 2:\n        __import__('os')._exit(9)\n    configure("
    project.edit("pipeline/sweeps/shared_data.py", "    configure(", crash)
    workers = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    output = project.app("-m", "seed=0,1,2", *workers, "hydra.sweep.dir=multirun/s", fails=True)
    assert "Traceback" not in output
    assert "had not finished (job 2" in output
    assert "error: the sweep stopped" in output
    assert int(table_in(project.path / "multirun/s")[0]["runs"]) >= 1


def test_a_fault_in_one_job_keeps_its_traceback(project):
    project.edit(
        "pipeline/sweeps/shared_data.py", "    configure(", "    1 / settings.seed\n    configure("
    )
    output = project.app("-m", "seed=0,1", "hydra.sweep.dir=multirun/s", fails=True)
    assert "multirun/s/0/traceback.txt" in the_error(output)
    assert "ZeroDivisionError" in (project.path / "multirun/s/0/traceback.txt").read_text()
    assert table_in(project.path / "multirun/s")[0]["runs"] == "1"
