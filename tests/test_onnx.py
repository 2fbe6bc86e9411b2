import numpy as np
import onnx
import onnxruntime
import pytest

from pipeline import api
from pipeline.network import layers, prediction
from pipeline.network.model import Network
from tests.project import the_error


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("default", {"model.hidden": [64]}),
        ("fast", {"model.hidden": [64, 32], "model.activation": "tanh"}),
        ("default", {"model.hidden": [64], "model.activation": "leaky_relu"}),
        ("default", {"model.hidden": [64], "model.features": "directions"}),
        ("default", {"model.hidden": [64], "model.rescale": True}),
        ("default", {"model.hidden": [64, 32], "model.batch_norm": True}),
        (
            "fast",
            {
                "model.convolutions": [16, 24],
                "model.features": "fine_directions",
                "model.batch_norm": True,
            },
        ),
        (
            "default",
            {
                "model.convolutions": [{"filters": 5, "kernel": 4, "pool": 3}],
                "model.hidden": [],
                "train.learning_rate": 0.03,
            },
        ),
        ("rashid", {"model.hidden": [30]}),
        (
            "default",
            {"model.hidden": [], "model.input_range": [-1, 1], "train.learning_rate": 0.01},
        ),
    ],
)
def test_onnxruntime_gives_the_same_labels(command, mnist, mnist_test, recipe, settings):
    network = api.train(*mnist.take(slice(6000)), recipe, settings | {"train.epochs": 2})
    api.save(network, "network.txt")
    assert command("onnx", "--model", "network.txt").status == 0
    onnx.checker.check_model("network.onnx", full_check=True)

    images = np.concatenate([mnist_test.images[:3000], np.zeros((1, 28, 28), np.uint8)])
    labels, scores = onnxruntime.InferenceSession("network.onnx").run(None, {"images": images})
    assert np.array_equal(labels, api.predict(network, images))
    rounds_to_bytes = (
        network.preparation.deskew or network.preparation.rescale or network.sizes[0] < 784
    )
    assert np.abs(scores - api.scores(network, images)).max() < (0.01 if rounds_to_bytes else 1e-5)


def test_the_weights_are_never_overwritten(command, model):
    assert "overwrite" in command("onnx", "--model", model, "--output", model).err


@pytest.mark.parametrize(
    ("owner", "name", "part"),
    [
        (layers.Dense, "forward", "the layer Dense(units=128)"),
        (layers.Softmax, "forward", "the outputs"),
        (Network, "forward", "the outputs"),
        (prediction, "as_inputs", "the preparation of the pictures"),
    ],
)
def test_a_graph_that_disagrees_with_edited_code_is_not_saved(
    command, model, monkeypatch, tmp_path, owner, name, part
):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: original(*arguments) + 0.01)
    status, _, error = command("onnx", "--model", model, "--output", "edited.onnx")
    assert status == 1
    assert f"disagrees with the network in {part}" in the_error(error)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("operators", ["y = Relu (", "y = Rectify (x)", "y = Add (x, nothing)"])
def test_operators_that_cannot_run_get_one_line(command, model, monkeypatch, operators):
    monkeypatch.setattr(layers.Activation, "onnx", lambda _: operators)
    assert "ONNX" in the_error(command("onnx", "--model", model, "--output", "x.onnx").err)
