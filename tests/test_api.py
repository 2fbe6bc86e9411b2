import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pipeline import api
from pipeline.configuration.composing import composed_settings
from pipeline.configuration.recipes import recipe_settings
from tests import oracle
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
        (lambda n, x, y: api.predict(n, x[:12].swapaxes(1, 2)), "set data.orientation"),
        (lambda n, x, y: api.predict(n, x, {"seed": 1}), "only data settings"),
        (lambda n, x, y: api.evaluate(n, x[:12], y[:12] + 1), "set data.labels"),
        (lambda n, x, y: api.evaluate(n, x, np.eye(2)[y % 2]), "set data.classes"),
        (lambda n, x, y: api.train(x, y[1:]), "as many labels"),
        (lambda n, x, y: api.train(x[:12], np.where(y, y, 10)[:12]), "set data.labels"),
        (lambda n, x, y: api.train(np.tile(x, (4, 1, 1)), [77, *np.tile(y, 4)[1:]]), "label 77"),
        (lambda n, x, y: api.train(x[:12].swapaxes(1, 2), y[:12]), "set data.orientation"),
        (lambda n, x, y: api.train(x, y, "rashid", start=n), "ends in softmax.*cross_entropy"),
        (lambda n, x, y: api.train(x, y, settings={"model.hidden": [3]}, start=n), "model.hidden"),
        (lambda n, x, y: api.train(x[:, :20, :20], y, start=n), "784 pixels"),
        (
            lambda n, x, y: api.inspect(n, x, y, "squared_error"),
            "fits the network: .*cross_entropy",
        ),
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


@pytest.mark.parametrize("recipe", ["default", "rashid"])
def test_inspect_gives_each_layers_activations_and_gradients(mnist, recipe):
    x, y = mnist.images[:200, 4::3, 4::3], mnist.labels[:200]
    network = api.train(x, y, recipe, {"model.hidden": [4], "train.epochs": 1})
    dense, hidden, last, output = api.inspect(network, x[:5], y[:5])

    low, high = network.preparation.input_range
    inputs, targets = low + x[:5].reshape(5, -1) / 255 * (high - low), np.eye(10)[y[:5]]
    weights, biases = (
        [a.astype(float) for a in part] for part in (network.weights, network.biases)
    )
    expected = oracle.numerical_gradients(weights, biases, network.activations, inputs, targets)
    found = [layer.gradients[name] for name in ("weights", "biases") for layer in (dense, last)]
    for actual, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-6)
    np.testing.assert_allclose(dense.activations, inputs @ weights[0] + biases[0], atol=1e-5)
    np.testing.assert_allclose(hidden.error, last.error @ weights[1].T, atol=1e-6)
    assert np.array_equal(output.activations, api.scores(network, x[:5]))


def test_going_on_from_a_loaded_network_is_training_for_longer(mnist, tmp_path):
    """Plain descent in file order keeps nothing but the weights."""
    digits, path = mnist.take(slice(300)), tmp_path / "first.txt"
    api.save(api.train(*digits, "bigmoyan", {"model.deskew": True}), path)
    loaded = api.load(path)
    further = api.train(*digits, "bigmoyan", start=loaded)
    at_once = api.train(*digits, "bigmoyan", {"model.deskew": True, "train.epochs": 2})
    assert further.preparation == at_once.preparation
    assert all(map(np.array_equal, further.weights, at_once.weights))
    assert np.array_equal(loaded.weights[0], api.load(path).weights[0])


def test_predicting_imports_neither_settings_nor_picture_libraries():
    code = "import sys, pipeline.api; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"hydra", "omegaconf", "dvc", "PIL", "polars", "scipy.ndimage"} & set(modules)
    assert "pipeline.training" not in modules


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


@pytest.mark.slow
def test_the_notebook_trains_both_networks_and_draws_them(project):
    pytest.importorskip("matplotlib")
    cells = json.loads((ROOT / "docs/networks.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    start = "import matplotlib.pyplot as plt; plt.switch_backend('agg'); plt.show = lambda: None"
    printed = project.run("python", "-c", "\n".join([start, *code, "print(plt.get_fignums())"]))
    accuracies = re.findall(r"(\w+): ([\d.]+)% of the held-out", printed)
    assert [name for name, share in accuracies if float(share) > 70] == ["dense", "convolutional"]
    assert printed.splitlines()[-1] == "[1, 2, 3, 4, 5]"
