"""The examples of docs/extending.md, applied to a copy of the project."""

import json
import re
import subprocess

import pytest

from tests.project import ROOT, the_error

EXAMPLES = re.findall(
    r"```python\n# (.*)\n((?:.*\n)*?)```", (ROOT / "docs/extending.md").read_text()
)

# This runs in the edited copy.
CHECK = """
import numpy as np
from pipeline.settings.schema import Model, Train
from tests import oracle
from tests.test_backprop import assert_follows_the_oracle

def rmsprop(w, gradient, state, rate, t, momentum):
    state["s"] = 0.99 * state.get("s", 0) + 0.01 * gradient**2
    w -= rate * gradient / (state["s"] ** 0.5 + 1e-8)

oracle.ACTIVATIONS["elu"] = lambda z: np.where(z > 0, z, np.exp(z) - 1)
for size in 1, 5, 40:
    for name, update in {"sgd": oracle.sgd, "rmsprop": rmsprop}.items():
        train = Train(batch_size=size, optimizer=name, learning_rate=0.003, shuffle=False)
        model = Model((6, 5), "elu", input_range=(0.01, 1))
        assert_follows_the_oracle(model, train, update, atol=2e-5)
"""


def apply(project, heading, code):
    path = project.path / re.search(r"pipeline/\S+\.py", heading)[0]
    text = path.read_text() if path.exists() else ""
    if anchor := re.search(r"after `(.*)`", heading):
        place = text.index("\n", text.rindex(anchor[1])) + 1
        path.write_text(text[:place] + code + text[place:])
    else:
        path.write_text(f"{text}\n\n{code}")


def test_an_activation_an_optimiser_and_a_format(project, mnist):
    for example in EXAMPLES[:4]:
        apply(project, *example)
    project.run("python", "-W", "error::UserWarning", "-c", CHECK)

    images, labels = mnist.take(slice(400))
    (project.path / "d.json").write_text(json.dumps({"x": images.tolist(), "y": labels.tolist()}))
    settings = "model.activation=elu", "train.optimizer=rmsprop", "train.learning_rate=0.003"
    project.app("data.path=d.json", *settings, "hydra.run.dir=r")
    assert project.json("r/metrics/scores.json")["accuracy"] > 0.7
    project.digits("report", "r")
    project.digits("onnx", "--model", "r/models/network.txt")
    project.edit("pipeline/network/activations.py", 'onnx="Elu",', "")
    refusal = project.digits("onnx", "--model", "r/models/network.txt", fails=True)
    assert "activation elu" in the_error(refusal)


@pytest.mark.parametrize("recipe", ["bigmoyan", "default"])
def test_a_print_shows_each_step_and_changes_no_bit(project, recipe):
    arguments = f"recipe={recipe}", "train.max_updates=3"
    project.app(*arguments, "hydra.run.dir=before")
    apply(project, *EXAMPLES[4])
    output = project.app(*arguments, "hydra.run.dir=after")
    assert len(set(re.findall(r"layer \d: delta is \(\d+, \d+\), and at most [\d.]+", output))) == 6
    before, after = (
        (project.path / run / "models/network.txt").read_text() for run in ("before", "after")
    )
    assert before.split() == after.split()


def test_a_breakpoint_stops_on_real_arrays(project):
    apply(project, EXAMPLES[4][0], "        breakpoint()\n")
    command = "python", "-m", "pipeline", "recipe=rashid", "train.max_updates=1"
    with project.start(*command, stdin=subprocess.PIPE) as process:
        output, _ = process.communicate("p type(x), x.shape, layer.weights.shape\nc\n" * 2)
    assert "(<class 'numpy.ndarray'>, (1, 784), (784, 100))" in output
    assert process.returncode == 0
