import csv
import shutil

import pytest
import yaml

from tests.project import ROOT


@pytest.mark.slow
def test_a_study_measures_what_the_pipeline_would(project):
    assert project.repro() == []
    grid = {"train.epochs": [3], "augment.angles": [[5]], "seed": [0, 1]}
    study = {"recipe": "rashid", "grid": grid, "test_angles": [90]}
    (project.path / "studies/params.yaml").write_text(yaml.safe_dump({"epochs": study}))
    project.run("python", "-m", "pipeline.studies.measure", "epochs")
    rows = csv.DictReader((project.path / "studies/results/epochs.csv").read_text().splitlines())
    accuracy = {(r["seed"], r["epoch"], r["test_angle"]): float(r["accuracy"]) for r in rows}

    project.app(
        "recipe=rashid", "train.epochs=2", "augment.angles=[5]", "seed=1", "hydra.run.dir=r"
    )
    assert len(accuracy) == 8
    assert accuracy["1", "2", "0"] == project.json("r/metrics/scores.json")["accuracy"]
    assert accuracy["1", "3", "90"] < 0.3 < accuracy["1", "3", "0"]


def test_the_committed_figures_show_the_committed_tables(project):
    for figure in (project.path / "studies/figures").iterdir():
        figure.unlink()
    project.run("python", "-m", "pipeline.studies.figures")
    assert project.changes() == ""


@pytest.mark.slow
def test_the_committed_table_can_be_measured_again(project):
    shutil.copytree(ROOT / "data/raw", project.path / "data/raw", dirs_exist_ok=True)
    before = (project.path / "studies/results/hidden_size.csv").read_bytes()
    project.repro("--force", "--single-item", "studies/dvc.yaml:measure@hidden_size")
    assert (project.path / "studies/results/hidden_size.csv").read_bytes() == before
