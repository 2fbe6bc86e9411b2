"""The examples of docs/extending.md, applied to a copy of the project."""

import json
import re
import subprocess

import pytest

from tests.project import ROOT, the_error

EXAMPLES = {
    section.partition("\n")[0]: re.findall(r"```(?:python|yaml)\n# (.*)\n((?:.*\n)*?)```", section)
    for section in (ROOT / "docs/extending.md").read_text().split("\n## ")
}
[PRINT] = EXAMPLES["Looking inside back-propagation"]
ENTRIES = "A layer", "An activation", "A loss", "A schedule", "An optimiser", "An augmentation"
ENTRIES += ("A file format",)
STAGE = "A stage with a setting of its own"

# This runs in the edited copy.
CHECK = """
import numpy as np, pathlib, tempfile
from pipeline import api
from pipeline.base.digits import Digits
from pipeline.settings.schema import Model, Train
from pipeline.training.schedule import learning_rates
from pipeline.training.training import Training
from tests import oracle, test_gradients
from tests.project import shipped_digits
from tests.test_backprop import assert_follows_the_oracle

test_gradients.check_activation("elu")
test_gradients.check_loss("brier")
for step in test_gradients.STEPS.values():
    test_gradients.check_layer("learned_leak", step)

def rmsprop(w, gradient, state, rate, t, momentum):
    state["s"] = 0.99 * state.get("s", 0) + 0.01 * gradient**2
    w -= rate * gradient / (state["s"] ** 0.5 + 1e-8)

oracle.ACTIVATIONS["elu"] = lambda z: np.where(z > 0, z, np.exp(z) - 1)
for size in 1, 5, 40:
    for name, update in {"sgd": oracle.sgd, "rmsprop": rmsprop}.items():
        train = Train(batch_size=size, optimizer=name, learning_rate=0.003, shuffle=False)
        model = Model((6, 5), "elu", input_range=(0.01, 1))
        assert_follows_the_oracle(model, train, update, atol=2e-5)

rates = learning_rates(Train(learning_rate=10, schedule="tenth"), 1, range(4), 4)
assert rates.ravel().tolist() == [10, 10, 10, 1]

x, y = digits = shipped_digits("mnist_train").take(slice(200))
plain = {"model.hidden": [9], "augment.angles": [], "data.validation_fraction": 0}
moved = api.train(x, y, settings=plain | {"augment.move": 2})
by_hand = api.train(np.r_[x, np.roll(x, 2, 2)], np.r_[y, y], settings=plain)
assert np.array_equal(moved.weights[0], by_hand.weights[0])

# A checkpoint holds `state` and `history`.
model = Model(({"kind": "dense"}, {"kind": "learned_leak"}))
train = Train(epochs=2, batch_size=20, momentum=0.9, loss="brier")
whole, resumed = (Training(digits, None, model, train, 0) for _ in range(2))
resumed.history.append(whole.run_epoch())
for to, source in zip(resumed.state(), whole.state(), strict=True):
    to[...] = source
[leak], [resumed_leak] = whole.run().named("leak"), resumed.run().named("leak")
assert np.array_equal(leak, resumed_leak) and leak.std() > 0
"""


def apply(project, heading, code):
    path = project.path / re.search(r"\S+\.(py|yaml)", heading)[0]
    text = path.read_text() if path.exists() else ""
    if anchor := re.search(r"after `(.*)`", heading):
        place = text.index("\n", text.rindex(anchor[1])) + 1
        path.write_text(text[:place] + code + text[place:])
    elif anchor := re.search(r"in place of `(.*)`", heading):
        project.edit(path, anchor[1], code.strip())
    else:
        path.write_text(f"{text}\n\n{code}")


def test_every_section_with_an_example_is_tested_here():
    sections = {name for name, examples in EXAMPLES.items() if examples}
    assert sections == {*ENTRIES, STAGE, "Looking inside back-propagation"}


def test_the_entries_and_classes(project, mnist):
    for section in ENTRIES:
        for example in EXAMPLES[section]:
            apply(project, *example)
    project.run("python", "-W", "error::UserWarning", "-c", CHECK)

    images, labels = mnist.take(slice(400))
    (project.path / "d.json").write_text(json.dumps({"x": images.tolist(), "y": labels.tolist()}))
    settings = (
        "model.hidden=[{kind:dense},{kind:learned_leak,start:0.1},30] model.activation=elu "
        "train.optimizer=rmsprop train.learning_rate=0.003 train.loss=brier train.schedule=tenth "
        "augment.move=1 data.path=d.json hydra.run.dir=r"
    )
    assert project.app(*settings.split()).count("note:") == 1
    assert project.json("r/metrics/scores.json")["accuracy"] > 0.7
    project.digits("report", "r")
    assert "Back-query" in (project.path / "r/report.html").read_text()
    project.digits("onnx", "--model", "r/models/network.txt")
    project.edit("pipeline/network/activations.py", 'onnx="Elu",', "")
    refusal = project.digits("onnx", "--model", "r/models/network.safetensors", fails=True)
    assert "Activation(name='elu')" in the_error(refusal)


def test_the_layer_in_params_and_the_stage(project):
    for example in [*EXAMPLES["A layer"], *EXAMPLES[STAGE]]:
        apply(project, *example)
    assert "damage" in project.repro()
    assert (
        '{"kind": "learned_leak", "start": 0.1}'
        in (project.path / "models/network.txt").read_text()
    )
    accuracy = project.json("metrics/scores.json")["accuracy"]
    assert 0.3 < project.json("metrics/damage.json")["damaged_accuracy"] < accuracy
    project.edit("params.yaml", "lost_share: 0.5", "lost_share: 0")
    assert project.repro() == ["configure", "damage"]
    assert project.json("metrics/damage.json")["damaged_accuracy"] == accuracy


@pytest.mark.parametrize(("recipe", "lines"), [("rashid", 12), ("default", 9)])
def test_a_print_shows_each_step_and_changes_no_bit(project, recipe, lines):
    arguments = f"recipe={recipe}", "train.max_updates=3"
    project.app(*arguments, "hydra.run.dir=before")
    apply(project, *PRINT)
    output = project.app(*arguments, "hydra.run.dir=after")
    assert (
        len(set(re.findall(r"layer \d: the error is \(\d+, \d+\), and at most .*", output)))
        == lines
    )
    before, after = (
        (project.path / run / "models/network.txt").read_text() for run in ("before", "after")
    )
    assert before.split() == after.split()


def test_a_breakpoint_stops_on_real_arrays(project):
    apply(project, PRINT[0], "            n or breakpoint()\n")
    command = "python", "-m", "pipeline", "recipe=rashid", "train.max_updates=2"
    with project.start(*command, stdin=subprocess.PIPE) as process:
        output, _ = process.communicate(
            "p type(error), layer.x.shape, layer.weights.shape\nc\n" * 2
        )
    assert output.count("(<class 'numpy.ndarray'>, (1, 784), (784, 100))") == 2
    assert process.returncode == 0
