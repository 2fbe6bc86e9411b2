import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pipeline import api
from pipeline.configuration.composing import composed_settings
from pipeline.configuration.recipes import recipe_settings
from tests.project import ROOT
from tests.writers import png, put


@pytest.mark.parametrize("recipe", sorted(p.stem for p in (ROOT / "conf/recipe").glob("*.yaml")))
def test_a_recipe_is_what_hydra_composes(tmp_path, recipe):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (tmp_path / "params.yaml").write_text(f"recipe: {recipe}")
    expected = composed_settings(tmp_path, ["seed=2", "model.hidden=[5]"])
    assert recipe_settings(recipe, {"seed": 2, "model.hidden": [5]}) == expected


def test_it_trains_the_pipelines_bytes_from_any_scale(finished_project, mnist, tmp_path):
    images, labels = mnist.take(slice(600))
    expected = (finished_project.path / "models/network.safetensors").read_bytes()
    for x, y in [(images, labels), (images.reshape(600, -1) / 255, labels.astype(str).tolist())]:
        api.save(api.train(x, y, settings={"model.hidden": [40]}), tmp_path / "n.safetensors")
        assert (tmp_path / "n.safetensors").read_bytes() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n, x, y: api.predict(n, x[0]), r"pass \[image\]"),
        (lambda n, x, y: api.predict(n, x[:, :20, :20]), "784 pixels"),
        (lambda n, x, y: api.predict(n, x * np.nan), "NaN"),
        (lambda n, x, y: api.predict(n, x.swapaxes(1, 2)), "set data.orientation"),
        (lambda n, x, y: api.predict(n, x, {"seed": 1}), "only data settings"),
        (lambda n, x, y: api.evaluate(n, x, y + 1), "set data.labels"),
        (lambda n, x, y: api.evaluate(n, x, np.eye(2)[y % 2]), "set data.classes"),
        (lambda n, x, y: api.train(x, y[1:]), "as many labels"),
        (lambda n, x, y: api.train(x, np.where(y, y, 10)), "set data.labels"),
        (lambda n, x, y: api.train(np.tile(x, (4, 1, 1)), [77, *np.tile(y, 4)[1:]]), "label 77"),
        (lambda n, x, y: api.train(x.swapaxes(1, 2), y), "set data.orientation"),
        (lambda n, x, y: api.train(x, y, "quick"), "recipe must be one of"),
        (lambda n, x, y: api.train(x, y, settings={"epochs": 1}), "did you mean train.epochs"),
        (lambda n, x, y: api.train(x, y, settings={"train.epochs": 0}), "at least 1"),
    ],
)
def test_misuse_is_named(model, mnist, call, message):
    with pytest.raises(api.UserError, match=message):
        call(api.load(model), *mnist.take(slice(50)))


def test_the_advice_for_misuse_works(model, mnist_test):
    network, (x, y) = api.load(model), mnist_test.take(slice(50))
    settings = {"data.orientation": "transposed", "data.labels": "minus_one"}
    assert api.evaluate(network, x.swapaxes(1, 2), y + 1, settings) == api.evaluate(network, x, y)
    doubled = x.repeat(2, axis=1).repeat(2, axis=2)
    assert np.mean(api.predict(network, doubled, {"data": {"framing": "as_is"}}) == y) > 0.9


def test_evaluate_gives_the_pipelines_scores(finished_project, mnist_test):
    network = api.load(finished_project.path / "models/network.safetensors")
    scores = api.evaluate(network, *mnist_test.take(slice(300)))
    assert scores.pop("per_digit") == finished_project.json("metrics/per_digit.json")
    recorded = finished_project.json("metrics/scores.json")
    del recorded["validation_accuracy"]
    assert scores == recorded


def test_training_reports_each_epoch_unless_it_is_quiet(mnist, capsys):
    digits, settings, epochs = mnist.take(slice(300)), {"model.hidden": [9], "train.epochs": 3}, []
    api.train(*digits, settings=settings, on_epoch=epochs.append, quiet=True)
    assert capsys.readouterr() == ("", "")
    assert [epoch.epoch for epoch in epochs] == [1, 2, 3]
    api.train(*digits, settings=settings)
    for line, epoch in zip(capsys.readouterr().out.splitlines(), epochs, strict=True):
        assert f"loss {epoch.train_loss:.4f}" in line
        assert f"accuracy {epoch.validation_accuracy:.2%}" in line


def test_predicting_imports_neither_settings_nor_picture_libraries():
    code = "import sys, pipeline.api; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"hydra", "omegaconf", "dvc", "PIL", "polars", "scipy.ndimage"} & set(modules)


def test_the_examples_in_the_manual_print_what_they_say(project, model, mnist_test):
    put(project.path / "models/network.safetensors", model.read_bytes())
    put(project.path / "seven.png", png(255 - mnist_test.images[0].repeat(5, 0).repeat(5, 1)))
    project.digits("onnx")
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    promised = re.findall(r"^ *print\(.*  # (.*)", code, re.M)
    without = "import sys; sys.modules['dvc'] = None\n"
    assert len(promised) >= 4
    printed = project.run("python", "-c", without + code).splitlines()
    noise = "epoch ", "Failed to create DXGI factory"  # the second is onnxruntime's, under Wine
    assert [line for line in printed if not line.startswith(noise)] == promised
