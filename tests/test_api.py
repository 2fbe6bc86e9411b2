import re

import numpy as np
import pytest

from pipeline import api
from pipeline.configuration.composing import composed_settings
from pipeline.configuration.recipes import recipe_settings
from tests.project import ROOT
from tests.writers import png, put


@pytest.mark.parametrize("recipe", sorted(p.stem for p in (ROOT / "conf/recipe").glob("*.yaml")))
def test_a_recipe_is_what_hydra_composes(tmp_path, recipe):
    (tmp_path / "conf").symlink_to(ROOT / "conf")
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
        (lambda n, x, y: api.train(x, y[1:]), "as many labels"),
        (lambda n, x, y: api.train(x, y, "quick"), "recipe must be one of"),
        (lambda n, x, y: api.train(x, y, settings={"epochs": 1}), "did you mean train.epochs"),
        (lambda n, x, y: api.train(x, y, settings={"train.epochs": 0}), "at least 1"),
    ],
)
def test_misuse_is_named(model, mnist, call, message):
    with pytest.raises(api.UserError, match=message):
        call(api.load(model), *mnist.take(slice(50)))


def test_the_examples_in_the_manual_print_what_they_say(project, model, mnist_test):
    put(project.path / "models/network.safetensors", model.read_bytes())
    put(project.path / "seven.png", png(255 - mnist_test.images[0].repeat(5, 0).repeat(5, 1)))
    project.digits("onnx")
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    promised = re.findall(r"^ *print\(.*  # (.*)", code, re.M)
    without = "import sys; sys.modules['hydra'] = sys.modules['dvc'] = None\n"
    assert len(promised) >= 4
    printed = project.run("python", "-c", without + code).splitlines()
    assert [line for line in printed if not line.startswith("epoch ")] == promised
