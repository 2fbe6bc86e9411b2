import os
import pty
import subprocess
import termios

import pytest
import yaml

from tests.project import results_in, the_error


def test_it_gives_the_same_bytes_as_dvc_and_touches_no_tracked_file(project):
    project.edit("params.yaml", "seed: 0", "seed: 3")
    project.commit()
    output = project.app("train.epochs=2", "model.hidden=[64]")
    assert project.changes() == ""
    assert [line[:9] for line in output.splitlines() if "loss" in line] == [
        "epoch 1/2",
        "epoch 2/2",
    ]
    project.edit("params.yaml", "epochs: null", "epochs: 2")
    project.edit("params.yaml", "hidden: null", "hidden: [64]")
    project.repro()
    [folder] = project.path.glob("outputs/*/*")
    assert results_in(folder) == results_in(project.path)


def test_help_and_cfg(finished_project):
    assert "recipe: best, bigmoyan, default" in finished_project.app("--help")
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
        (["recipe=none"], "recipe must be one of"),
        (["model.hidden=[64"], "model.hidden=[64"),
    ],
)
def test_a_bad_override_gets_one_line(project, arguments, message):
    output = project.app(*arguments, fails=True)
    assert message in output
    assert output.strip() == the_error(output)


def test_a_terminal_gets_a_progress_bar(project):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = ["python", "-m", "pipeline.stages.train"]
    subprocess.run(command, cwd=project.path, env=project.environment, stderr=theirs, check=True)
    assert "0%|" in os.read(ours, 4096).decode(errors="replace")
