"""Convolution and pooling against SciPy and plain float64 NumPy."""

from urllib.request import urlopen

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.signal import convolve, correlate
from scipy.special import log_softmax

from pipeline import api
from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.network.convolutions import Convolution
from pipeline.numerics import running
from pipeline.numerics.pictures import channel_sums
from pipeline.settings.schema import Model, Train
from pipeline.training.initial import initial_network
from pipeline.training.training import Training
from tests.oracle import numerical_gradient

NAMES = "weights", "biases", "scale", "shift"


def problem(seed):
    """Return a convolution, its input and an error, of any awkward shape."""
    rng = np.random.default_rng(seed)
    kernel, pool = int(rng.choice([1, 2, 3, 3, 3, 5])), int(rng.choice([1, 2, 2, 3]))
    channels, filters = rng.choice([1, 3, 8, 16, 32, 40, 70], 2).tolist()
    layer = Convolution(filters, kernel, int(rng.integers(kernel)), pool)
    sides = rng.integers(kernel + pool, rng.choice([10, 24]), 2).tolist()
    batch, shape = rng.choice([1, 3, 70 if max(sides) < 10 else 5]), (*sides, channels)
    # Small whole numbers make every sum exact in any order, and give ties for pooling to break.
    out = layer.connect(shape, lambda *size: whole(rng, *size))
    layer.biases = whole(rng, filters)
    return layer, whole(rng, batch, *shape), whole(rng, batch, *out)


def whole(rng, *shape):
    return rng.integers(-2, 3, shape).astype(np.float32)


def results(layer, x, error):
    return [layer.forward(x, None), *layer.gradients(error).values(), layer.backward(error)]


def reference(layer, x, error):
    edge, size, kernels = layer.padding, layer.pool, layer.kernels().astype(float)
    padded = np.pad(x.astype(float), [(0, 0), (edge, edge), (edge, edge), (0, 0)])
    filters = np.moveaxis(kernels, -1, 0)[:, np.newaxis]
    z = np.concatenate([correlate(padded, one, "valid") for one in filters], axis=-1).round()
    z += layer.biases
    y, unpooled = np.empty(error.shape), np.zeros(z.shape)
    for row, column in np.ndindex(error.shape[1:3]):
        place = np.s_[:, row * size : (row + 1) * size, column * size : (column + 1) * size]
        square = z[place].reshape(len(z), size * size, -1)
        y[:, row, column] = square.max(axis=1)
        won = np.arange(size * size)[:, np.newaxis] == square.argmax(axis=1, keepdims=True)
        unpooled[place] = (won * error[:, row, [column]]).reshape(z[place].shape)
    patches = sliding_window_view(padded, kernels.shape[:2], axis=(1, 2))
    by_weights = np.einsum("nyxcij,nyxf->ijcf", patches, unpooled, optimize=True)
    by_input = sum(convolve(unpooled[..., [n]], one) for n, one in enumerate(filters)).round()
    by_input = by_input[:, edge : edge + x.shape[1], edge : edge + x.shape[2]]
    return y, by_weights.reshape(layer.weights.shape), unpooled.sum(axis=(0, 1, 2)), by_input


@pytest.mark.parametrize("seed", range(60))
def test_a_convolution_is_scipys(seed):
    for actual, wanted in zip(results(*problem(seed)), reference(*problem(seed)), strict=True):
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.parametrize("seed", range(30))
def test_its_rounding_depends_on_no_thread_and_no_neighbour(seed, monkeypatch):
    layer, x, error = problem(seed)
    x, error, layer.weights = x / 3, error / 7, layer.weights / 11
    alone = results(layer, x, error)
    assert np.array_equal(layer.forward(x[-1:], None), alone[0][-1:])
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2 + seed % 4)
    monkeypatch.setattr(running, "_LEAST_WORK_PER_THREAD", 1)
    with running.on_all_cores():
        assert [a.tobytes() for a in results(layer, x, error)] == [a.tobytes() for a in alone]


def test_channel_sums(threads):
    a, b = whole(np.random.default_rng(0), 2, 9, 5, 4, 19)
    np.testing.assert_allclose(channel_sums(a), a.sum((0, 1, 2), float), atol=1e-5)
    np.testing.assert_allclose(channel_sums(a, b), (a * b).sum((0, 1, 2), float), atol=1e-5)


def test_memory_is_used_again_only_when_no_view_of_it_is_left():
    runner = running.Runner()
    view = runner.new_array(10, 100)[3:].T
    address = view.ctypes.data - 1200
    assert not np.shares_memory(other := runner.new_array(1000), view)
    del view
    assert runner.new_array(900).ctypes.data == address != other.ctypes.data


def test_a_whole_network_follows_the_float64_reference(mnist):
    """One update, against numerical gradients of SciPy's correlation."""
    images, labels = mnist.images[:6, 4:24:2, 4:24:2], np.arange(6) % 3
    model = Model(
        (), "tanh", batch_norm=True, convolutions=(8, {"filters": 2, "padding": 0, "pool": 1})
    )
    training = Training(Digits(images, labels), None, model, Train(batch_size=6), seed=0)
    arrays = [a.astype(float) for name in NAMES for a in training.network().named(name)]
    w1, w2, w3, b1, b2, b3, *norms = arrays

    def block(x, weights, biases, edge, size, scale, shift):
        padded = np.pad(x, [(0, 0), (edge, edge), (edge, edge), (0, 0)])
        kernels = weights.T.reshape(len(biases), 1, 3, 3, -1)
        z = np.concatenate([correlate(padded, k, "valid", "direct") for k in kernels], -1) + biases
        z = z.reshape(6, -1, size, z.shape[2] // size, size, len(biases)).max(axis=(2, 4))
        return np.tanh((z - z.mean((0, 1, 2))) / np.sqrt(z.var((0, 1, 2)) + 1e-5) * scale + shift)

    def loss():
        x = block(images[..., np.newaxis] / 255, w1, b1, 1, 2, *norms[::2])
        z = block(x, w2, b2, 0, 1, *norms[1::2]).reshape(6, -1) @ w3 + b3
        return -log_softmax(z, axis=1)[np.arange(6), labels].mean()

    expected = [array - 0.1 * numerical_gradient(loss, array, 1e-7) for array in arrays]
    training.run_epoch()
    found = [a for name in NAMES for a in training.network().named(name)]
    for actual, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            Model(convolutions=(4,) * 5),
            "not fit its 1x1 input. .* from 28x28 to 14x14 to 7x7 to 3x3",
        ),
        (
            Model(convolutions=({"kernel": 9, "padding": 0},), features="directions"),
            "its 7x7 input",
        ),
        (Model(convolutions=({"padding": 3},)), "must be less than its kernel"),
        (Model(convolutions=(4, {"kind": "dense"})), "belongs in model.hidden"),
        (Model(hidden=({"kind": "convolution"},)), "belongs in model.convolutions"),
    ],
)
def test_a_stack_that_does_not_fit_is_explained(model, message):
    with pytest.raises(api.UserError, match=message):
        initial_network(model, "cross_entropy", Preparation(28), 10, 0)


@pytest.mark.parametrize(
    ("side", "features"), [(9, "pixels"), (56, "pixels"), (14, "fine_directions")]
)
def test_any_picture_size_trains_saves_and_goes_on(mnist, tmp_path, capsys, side, features):
    x = np.array([Image.fromarray(a).resize((side, side), Image.BOX) for a in mnist.images[:1000]])
    settings = {"model.convolutions": [8, 16], "model.hidden": [32], "model.features": features}
    network = api.train(x, mnist.labels[:1000], "convolutional", settings | {"train.epochs": 9})
    assert api.evaluate(network, x, mnist.labels[:1000])["accuracy"] > 0.85
    for name in ("n.txt", "n.safetensors"):
        api.save(network, tmp_path / name)
        assert np.array_equal(api.scores(api.load(tmp_path / name), x), api.scores(network, x))
    assert np.array_equal(api.scores(network, x[7:8]), api.scores(network, x)[7:8])
    assert api.inspect(network, x[:4], mnist.labels[:4])[1].activations.shape[::3] == (4, 8)
    assert "note:" not in capsys.readouterr().err


@pytest.mark.parametrize("features", ["pixels", "fine_directions"])
def test_the_report_shows_filters_and_feature_maps(
    browser, project, command, monkeypatch, features
):
    settings = "model.convolutions=[8,24]", f"model.features={features}", "hydra.run.dir=r"
    project.app("recipe=convolutional", *settings)
    monkeypatch.chdir(project.path)
    assert command("report", "r").err == ""
    page = browser.new_page()
    page.goto((project.path / "r/report.html").as_uri())
    assert [maps.locator("img").count() for maps in page.locator(".maps").all()] == [9, 20]
    first = page.locator("#filters figure").first
    colours = np.asarray(Image.open(urlopen(first.locator("img").get_attribute("src")))).astype(int)
    kernels = api.load("r/models/network.txt").layers[1].kernels()
    weights = kernels[..., 0, int(first.inner_text().split()[1])]
    is_clear = abs(weights) > 0.05 * abs(kernels).max()
    assert np.array_equal(
        (colours[:3, :3, 0] > colours[:3, :3, 2])[is_clear], (weights > 0)[is_clear]
    )
