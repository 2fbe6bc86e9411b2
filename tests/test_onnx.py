import numpy as np
import onnx
import onnxruntime
import pytest

from pipeline import api


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("default", {"model.hidden": [64]}),
        ("fast", {"model.hidden": [64, 32], "model.activation": "tanh"}),
        ("default", {"model.hidden": [64], "model.activation": "leaky_relu"}),
        ("default", {"model.hidden": [64], "model.features": "directions"}),
        ("default", {"model.hidden": [64], "model.rescale": True}),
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
