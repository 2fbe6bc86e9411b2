"""One composer serves DVC, the app and Python, and disturbs nobody's own use of Hydra."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from omegaconf import OmegaConf

from pipeline.base.errors import UserError
from pipeline.configuration import recipes
from pipeline.configuration.composing import compose, composed_settings
from pipeline.configuration.params import read_params
from pipeline.configuration.provenance import Sources
from pipeline.configuration.recipes import recipe_settings
from pipeline.settings.checking import checked_settings
from tests.project import ROOT, the_error

HEADER = "# @package _global_\n"
# With _self_ first, the recipe that it builds on wins.
MINE = """
defaults: [_self_, rashid]
train: {epochs: 99, max_updates: "${train.epochs}"}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (tmp_path / "params.yaml").write_text("recipe: mine\n")
    monkeypatch.setattr(recipes, "PROJECT_FILES", tmp_path)
    return tmp_path


def test_every_front_door_composes_a_recipe_alike(project, monkeypatch):
    monkeypatch.setattr(recipes, "PROJECT_FILES", project.path)
    (project.path / "conf/recipe/mine.yaml").write_text(HEADER + MINE)
    assert recipe_settings("mine", {}).train.max_updates == 5
    expected = recipe_settings("mine", {"train.epochs": 2, "data.own": "data/own"})
    assert expected.train.max_updates == 2

    project.app("recipe=mine", "train.epochs=2", "hydra.run.dir=outputs/run")
    project.edit("params.yaml", "recipe: default", "recipe: mine")
    project.edit("params.yaml", "epochs: null", "epochs: 2")
    project.repro("configure")
    for folder in project.path, project.path / "outputs/run":
        saved = yaml.safe_load((folder / "params.resolved.yaml").read_text())
        assert checked_settings(saved) == expected

    (project.path / "conf/recipe/mine.yaml").write_text(MINE)
    assert HEADER.strip() in the_error(project.app(fails=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINE, "mine.yaml must start with the line `# @package _global_`"),
        ("# Mine.\n" + HEADER + MINE, "no comment"),
        ("\ufeff" + HEADER + MINE, "byte-order mark"),
        ("# @package\n" + MINE, "malformed"),
        (HEADER + "defaults: rashid", "defaults must be a list"),
        (HEADER + "defaults: [rashd]", "not rashd"),
        (HEADER + "seed: ${nowhere}", "seed: .*nowhere"),
    ],
)
def test_a_faulty_recipe_gets_the_same_advice_everywhere(folder, text, message):
    (folder / "conf/recipe/mine.yaml").write_text(text, "utf-8")
    with pytest.raises(UserError, match=message):
        composed_settings(folder)
    with pytest.raises(UserError, match=message):
        recipe_settings("mine", {})


def test_settings_may_be_given_as_python_has_them():
    plain = {"seed": 1, "model.hidden": [4, 8], "model.deskew": True, "train.momentum": 0.5}
    expected = recipe_settings("rashid", plain)
    model = {"hidden": (np.int32(4), 8), "deskew": np.True_}
    theirs = OmegaConf.create(
        {"one": 1, "ours": {"seed": "${one}", "model": {"hidden": [4, 8], "deskew": True}}}
    )
    for changes in (
        plain | {"seed": np.arange(3)[1], "model.hidden": np.array([4, 8])},
        plain | {"model.hidden": range(4, 9, 4), "train.momentum": np.float32(0.5)},
        plain | {"model.hidden": theirs.ours.model.hidden, "train.loss": np.str_("squared_error")},
        {"seed": 1, "model": model, "train": {"momentum": 0.5}},
    ):
        assert recipe_settings("rashid", changes) == expected
    without_momentum = replace(expected, train=replace(expected.train, momentum=0.0))
    assert recipe_settings("rashid", theirs.ours) == without_momentum
    assert recipe_settings("rashid", {"data.path": Path("é (1)")}).data.path == "é (1)"


@pytest.mark.parametrize(
    "text", ["3", "null", "[a]", "a,b", "???", "${seed}", "\\${a}", "${", "\\"]
)
def test_text_stays_text(text):
    assert recipe_settings("rashid", {"data.label_column": text}).data.label_column == text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train": {"lr": 1}}, "did you mean train.learning_rate"),
        ({"train.epochs": "3"}, 'train.epochs must be a whole number .*not "3"'),
        ({"model.hidden": {4}}, "model.hidden"),
        ({"train": 3}, "train"),
        ({"recipe": "fast"}, "recipe="),
        (["seed=1"], "must be a dict"),
    ],
)
def test_bad_settings_from_python_are_named(changes, message):
    with pytest.raises(UserError, match=message):
        recipe_settings("default", changes)


@pytest.mark.parametrize(
    ("edits", "overrides", "said"),
    [
        ("data: {path: a, own: b}\ntrain: {epochs: 5.0}", [], "none of its values"),
        ("train: {epochs: 2, momentum: 0.5}", ["train.epochs=3"], "train.momentum (0.0 -> 0.5)"),
        ("train: {epochs: 5}", ["recipe=bigmoyan"], "train.epochs (1 -> 5)"),
    ],
)
def test_a_run_says_what_params_yaml_overrides(folder, edits, overrides, said):
    (folder / "params.yaml").write_text(f"recipe: rashid\n{edits}")
    params = read_params(folder)
    line = Sources(folder, params.edits, compose(folder, params, overrides)).line()
    assert line.endswith(f": params.yaml overrides {said}")


def run_script(folder, code):
    (folder / "script.py").write_text(code)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = sys.executable, "-W", "error::UserWarning", "script.py"
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=240)


USERS_APP = """
import hydra
import numpy as np
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf
from pipeline import api

store = ConfigStore.instance()
store.store("config", {"width": 30, "digits": {"model": {"hidden": ["${width}"]}}})
for name in "params", "settings":
    store.store(name, {"mine": name})
store.store("rashid", {"mine": 1}, group="recipe")

def state():
    return (
        GlobalHydra.instance().hydra, HydraConfig.get(), repr(store.repo), hydra.version.getbase(),
        hydra.compose("params", return_hydra_config=True), OmegaConf.create({"a": "${now:}"}).a,
    )

@hydra.main(None, "config", version_base="1.2")
def main(config):
    OmegaConf.register_new_resolver("now", lambda: "mine", replace=True)
    before = state()
    images, labels = np.load("images.npy"), np.load("labels.npy")
    try:
        api.train(images, labels, "rashd")
    except api.UserError:
        network = api.train(images, labels, "rashid", config.digits)
    assert network.sizes[1] == 30
    assert state() == before

main()
"""


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="a plain @hydra.main crashes there")
def test_it_trains_inside_a_users_hydra_app_and_leaves_that_as_it_was(tmp_path, mnist):
    np.save(tmp_path / "images.npy", mnist.images[:500])
    np.save(tmp_path / "labels.npy", mnist.labels[:500])
    run_script(tmp_path, USERS_APP)


THREADS_AND_FORKS = """
import multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
from pipeline.configuration.recipes import recipe_settings

def seed_of(seed):
    settings = recipe_settings(["rashid", "bigmoyan"][seed % 2], {"seed": seed})
    assert settings.train.epochs == [5, 1][seed % 2]
    return settings.seed

assert "hydra" not in sys.modules  # so the first fork comes while a thread imports it
with ThreadPoolExecutor(4) as threads:
    seeds = threads.map(seed_of, range(16))
    for _ in range(3):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(seed_of, range(2)).get(60) == [0, 1]
assert list(seeds) == list(range(16))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_it_composes_in_threads_and_in_processes_forked_meanwhile(tmp_path):
    run_script(tmp_path, THREADS_AND_FORKS)
