import shutil

import pytest
import yaml
from omegaconf import OmegaConf

from pipeline.base.errors import UserError
from pipeline.configuration.composing import composed_settings
from pipeline.settings.checking import all_keys, unknown_key
from pipeline.settings.resolved import load_resolved
from pipeline.settings.schema import Settings
from tests.project import ROOT

MISTAKES = [
    (
        "train.lerning_rate=0.1",
        "unknown setting train.lerning_rate; did you mean train.learning_rate",
    ),
    ("trian.epochs=2", "trian.epochs; did you mean train.epochs"),
    ("epochs=2", "did you mean train.epochs"),
    ("train.epochs=0", "train.epochs must be a whole number at least 1"),
    ("train.epochs=2.5", "train.epochs"),
    ("train.epochs=true", "train.epochs"),
    ("train.learning_rate=0", "train.learning_rate must be a number above 0"),
    ("train.learning_rate=nan", "train.learning_rate"),
    ("train.loss=hinge", "train.loss must be one of .*cross_entropy"),
    ("train.schedule=cos", "train.schedule must be one of .*cosine"),
    ("model.convolutions=[0]", "model.convolutions must be"),
    (
        "model.convolutions=[{size: 5}]",
        "model.convolutions: a block has no option size; it has filters",
    ),
    ("model.hidden=[{kind: pool}]", "model.hidden: a layer's kind must be one of .*batch_norm"),
    ("model.hidden=[{kind: dense, unit: 3}]", "dense has no option unit; it has units"),
    ("model.hidden=[{kind: dense, units: 0}]", "dense's units must be a whole number at least 1"),
    ("model.hidden=[{kind: activation, name: f}]", "activation must be one of .*sigmoid"),
    ("train.momentum=1", "train.momentum .* below 1"),
    ("train.targets=[0.1,0.9]", "train.targets"),
    ("train=3", "train must hold settings"),
    ("model.hidden=64", r"model.hidden must be a \[list\]"),
    ("model.hidden=[0]", "model.hidden"),
    ("model.hidden=[sqrt+10]", "model.hidden"),
    ("model.init=he", "model.init must be one of uniform, fan_in, fan_out"),
    ("model.input_range=[1,0]", "model.input_range"),
    ("augment.angles=[1000]", "augment.angles"),
    ("seed=-1", "seed"),
    ("seed=${nowhere}", "seed"),
    ("recipe=rashd", "recipe must be one of .*rashid.*not rashd"),
]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (tmp_path / "params.yaml").write_text("recipe: default\n")
    return tmp_path


def add_to(path, override):
    header = path.read_text().partition("\n")[0]
    edited = OmegaConf.merge(OmegaConf.load(path), OmegaConf.from_dotlist([override]))
    path.write_text(f"{header if header.startswith('#') else ''}\n{OmegaConf.to_yaml(edited)}")


@pytest.mark.parametrize("route", ["override", "params.yaml"])
@pytest.mark.parametrize(("override", "message"), MISTAKES)
def test_a_mistake_gets_one_line_that_names_it(folder, route, override, message):
    if route != "override":
        add_to(folder / route, override)
    with pytest.raises(UserError, match=message) as error:
        composed_settings(folder, [override] if route == "override" else [])
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("override", ["fast", "data.ink=é"])
def test_an_unreadable_override_is_shown_the_form(folder, override):
    with pytest.raises(UserError, match=f"{override}: write KEY=VALUE"):
        composed_settings(folder, [override])


def test_a_misspelt_key_is_caught_in_a_recipe_behind_a_plus_and_when_null(folder):
    with pytest.raises(UserError, match="unknown setting train.epoch;"):
        composed_settings(folder, ["+train.epoch=1"])
    add_to(folder / "conf/recipe/default.yaml", "train.momentun=0.5")
    with pytest.raises(UserError, match="unknown setting train.momentun"):
        composed_settings(folder)
    add_to(folder / "params.yaml", "model.hiden=null")
    with pytest.raises(UserError, match="unknown setting model.hiden"):
        composed_settings(folder)


@pytest.mark.parametrize(
    "text", ["seed: 1\nseed: 2\n", "seed: 0\ntrain: epochs: 3\n", "a: 1\n\tb: 1"]
)
def test_broken_yaml_names_its_line(folder, text):
    (folder / "params.yaml").write_text(text)
    with pytest.raises(UserError, match="params.yaml, line 2"):
        composed_settings(folder)


def test_later_sources_win_and_null_leaves_the_recipe_alone(folder):
    (folder / "params.yaml").write_text(
        "recipe: rashid\nmodel:\n"
        "train: {epochs: 7, batch_size: 3, loss: null, weight_decay: 1e-4}\n"
        "data: {path: 'my digits, (new)/zéro.csv'}"
    )
    settings = composed_settings(folder, ["train.epochs=9"])
    assert (settings.train.epochs, settings.train.batch_size) == (9, 3)
    assert (settings.train.loss, settings.train.weight_decay) == ("squared_error", 1e-4)
    assert (settings.model.hidden, settings.data.path) == ((100,), "my digits, (new)/zéro.csv")
    other = composed_settings(folder, ["recipe=bigmoyan"])
    assert (other.recipe, other.model.hidden, other.train.epochs) == ("bigmoyan", (9,), 7)


@pytest.mark.parametrize(
    ("mistake", "meant"),
    [
        ("train.lr", "train.learning_rate"),
        ("lr", "train.learning_rate"),
        ("train.learning-rate", "train.learning_rate"),
        ("train.optimiser", "train.optimizer"),
        ("train.batchsize", "train.batch_size"),
        ("model.dropout", "train.dropout"),
        ("model.hidden_size", "model.hidden"),
        ("Train.Epochs", "train.epochs"),
        ("sede", "seed"),
        ("train.lr_decay", None),
        ("train.device", None),
        ("train.clip", None),
        ("data.val_images", None),
        ("data.train_fraction", None),
        ("model.output_range", None),
    ],
)
def test_a_suggestion_is_right_or_absent(mistake, meant):
    advice = f"did you mean {meant}?" if meant else "docs/settings.md lists them all"
    assert str(unknown_key(mistake)) == f"unknown setting {mistake}; {advice}"


def test_a_settings_file_that_lacks_newer_keys_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.resolved.yaml").write_text("recipe: default\ntrain: {epochs: 1}\n")
    assert load_resolved() == Settings()


def test_params_yaml_and_the_manual_list_every_setting():
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    listed = [
        key
        for name, value in params.items()
        for key in ([f"{name}.{inner}" for inner in value] if type(value) is dict else [name])
    ]
    assert listed == list(all_keys())
    manual = (ROOT / "docs/settings.md").read_text()
    assert [key for key in all_keys() if f"`{key}`" not in manual] == []
