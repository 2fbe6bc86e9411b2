import copy
import json
import os
import subprocess
import sys

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

from pipeline.sweeps.overrides import as_hydra_reads, for_hydra
from pipeline.terminal.shell import for_shell
from tests.project import ROOT, results_in, the_error
from tests.systems import WINDOWS, not_on_windows


def test_it_gives_the_same_bytes_as_dvc_and_touches_no_tracked_file(project):
    project.edit("params.yaml", "seed: 0", "seed: 3")
    project.commit()
    output = project.app("train.epochs=2", "model.hidden=[64]")
    assert project.changes() == ""
    assert "Recipe default: params.yaml overrides seed (0 -> 3)\n" in output
    assert [line[:9] for line in output.splitlines() if "loss" in line] == [
        "epoch 1/2",
        "epoch 2/2",
    ]
    project.edit("params.yaml", "epochs: null", "epochs: 2")
    project.edit("params.yaml", "hidden: null", "hidden: [64]")
    overrides = "seed (0 -> 3), model.hidden ([40] -> [64]), train.epochs (6 -> 2)"
    assert f"params.yaml overrides {overrides}\n" in project.run("dvc", "repro")
    [folder] = project.path.glob("outputs/*/*")
    assert results_in(folder) == results_in(project.path)


def test_help_and_cfg(finished_project):
    assert "recipe: best, bigmoyan, convolutional" in finished_project.app("--help")
    settings = yaml.safe_load(finished_project.app("--cfg", "job", "recipe=rashid", "seed=4"))
    assert (settings["seed"], settings["model"]["hidden"]) == (4, [100])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train.lerning_rate=1"], "did you mean train.learning_rate?"),
        (["+train.typo=1"], "unknown setting train.typo"),
        (["-m", "train.epoch=1,2"], "unknown setting train.epoch"),
        (["train.batch_size=0"], "train.batch_size must be"),
        (["--experimental-rerun", "config.pickle"], "pickle"),
        (["-m", "seed=interval(0,1)"], "add hydra/sweeper=optuna"),
        (["hydra.swep.dir=x"], "Hydra has no setting hydra.swep.dir"),
        (["recipe=none"], "recipe must be one of"),
        (["model.hidden=[64"], "model.hidden=[64"),
    ],
)
def test_a_bad_override_gets_one_line(project, arguments, message):
    output = project.app(*arguments, fails=True)
    assert message in output
    assert output.strip() == the_error(output)


def test_a_failed_run_says_why_and_leaves_no_temporary_files(project, tmp_path):
    project.environment["TMPDIR"] = str(tmp_path)
    assert "diverged" in the_error(project.app("train.learning_rate=1000", fails=True))
    assert not list(tmp_path.iterdir())


def inside(project, folder):
    moved = copy.copy(project)
    moved.path = project.path / folder
    moved.environment = project.environment | {"PYTHONPATH": str(ROOT)}  # as if it were installed
    return moved


def test_from_a_sub_folder_it_runs_the_projects_code_on_paths_as_typed(project):
    (project.path / "data/raw/mnist").rename(project.path / "data/raw/données (1)")
    project.edit("pipeline/stages/augment.py", "images became", "images turned into")
    typed = "data.path=raw/données (1)", "train.epochs=1", "hydra.run.dir=résultats"
    output = inside(project, "data").app(*typed)
    assert "turned into" in output
    assert output.endswith("Results are in résultats\n")
    settings = yaml.safe_load((project.path / "data/résultats/params.resolved.yaml").read_bytes())
    assert settings["data"]["path"] == "data/raw/données (1)"


def read_by_hydra(override):
    parsed = OverridesParser.create().parse_override(override)
    values = parsed.sweep_iterator() if parsed.is_sweep_override() else [parsed.value()]
    return [getattr(value, "text", value) for value in values]


NAMES = ["données", "digits (1)", "set[2]", "[old]", "2024", "1e3", "a, b", "it's", "a=b", "数字"]


@pytest.mark.parametrize("sweeping", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_path_needs_no_quotes_but_the_shells(tmp_path, monkeypatch, name, sweeping):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).touch()
    for typed in name, f'"{name}"':
        assert read_by_hydra(as_hydra_reads(f"data.path={typed}", tmp_path, sweeping)) == [name]


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("data.path=é,b (1),2024", ["é", "b (1)", "2024"]),
        ("data.path='a,b',c", ["a,b", "c"]),
        ("data.own=null,mine", [None, "mine"]),
        ("data.own=~/mine", [os.path.expanduser("~/mine")]),
        ("data.own=${data.path}/mine", ["${data.path}/mine"]),
        ("hydra.sweep.dir=multirun/${now:%H}/é", ["multirun/${now:%H}/é"]),
        ("data.label_column=catégorie", ["catégorie"]),
        ("data.label_column=0,last", [0, "last"]),
    ],
)
def test_a_sweep_over_paths_and_names(tmp_path, monkeypatch, typed, values):
    monkeypatch.chdir(tmp_path)
    assert read_by_hydra(as_hydra_reads(typed, tmp_path, sweeping=True)) == values


def test_text_in_a_printed_command_stays_text():
    texts = [*NAMES, "C:\\a b\\c", "a;b&c", "*", "null", "", " a"]
    if not WINDOWS:  # these need single quotes, which PowerShell has and cmd.exe lacks
        texts += ["$(id)", "`id`", 'a"b', "a\\b\\", "#!"]
    echo = sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"
    command = for_shell([*echo, *(f"key={for_hydra(text)}" for text in texts)])
    words = json.loads(subprocess.check_output(command, shell=True))
    assert [read_by_hydra(word) for word in words] == [[text] for text in texts]


@not_on_windows("pseudo-terminals")
def test_a_terminal_gets_a_progress_bar(project):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = ["python", "-m", "pipeline.stages.train"]
    subprocess.run(command, cwd=project.path, env=project.environment, stderr=theirs, check=True)
    assert "0%|" in os.read(ours, 4096).decode(errors="replace")
