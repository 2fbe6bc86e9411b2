"""Every registered activation, loss and layer against numerical gradients, including your own."""

import inspect

import numpy as np
import pytest
from scipy.special import softmax

from pipeline.network.activations import ACTIVATIONS
from pipeline.network.layers import LAYERS
from pipeline.network.losses import LOSSES
from pipeline.numerics.batches import Step
from tests.oracle import numerical_gradient

BATCH, ROW, PICTURE = 3, (16,), (5, 4, 2)


def in_float64(formula):
    """Return the function as it is written, which plain NumPy runs in any precision."""
    return inspect.unwrap(formula)


def check_activation(name):
    function, slope = map(in_float64, ACTIVATIONS[name][:2])
    z = np.random.default_rng(0).standard_normal(400) * np.repeat([0.3, 2, 8, 20], 100)
    numerical = (function(z + 1e-6) - function(z - 1e-6)) / 2e-6
    found = np.broadcast_to(slope(z, function(z)), z.shape)
    np.testing.assert_allclose(found, numerical, 1e-4, 1e-6, err_msg=f"{name}'s slope is wrong")


def check_loss(name):
    output, value, gradient, from_logits = LOSSES[name]
    rng, value = np.random.default_rng(0), in_float64(value)
    last_layer = (
        (lambda z: softmax(z, axis=1))
        if output == "softmax"
        else in_float64(ACTIVATIONS[output].function)
    )
    z, one_hot = 2 * rng.standard_normal((BATCH, 5)), np.eye(5)[rng.integers(0, 5, BATCH)]
    y = last_layer(z)
    for t in (one_hot, 0.9 * one_hot + 0.02):  # the second has label smoothing
        if from_logits:
            numerical = numerical_gradient(lambda t=t: value(last_layer(z), t).sum(), z, 1e-6)
        else:
            numerical = numerical_gradient(lambda t=t: value(y, t).sum(), y, 1e-7)
        found = in_float64(gradient)(y, t)
        np.testing.assert_allclose(found, numerical, 1e-4, 1e-6, err_msg=f"{name}'s gradient")


def check_layer(kind, step, inputs=None):
    """The loss is a random weighted sum of the outputs, so those weights are the error."""
    rng, layer = np.random.default_rng(0), LAYERS[kind]()

    def normal(*shape):
        return rng.standard_normal(shape).astype(np.float32)

    inputs = inputs or (PICTURE if layer.takes_pictures else ROW)
    shape = layer.connect(inputs, lambda *shape: normal(*shape) / 3)
    for array in layer.arrays().values():  # ones and zeros would hide a missing factor
        array += 0.3 * rng.random(array.shape, np.float32)
    x, error = normal(BATCH, *inputs), normal(BATCH, *shape)
    y = layer.forward(x, step)
    assert y.shape == error.shape, f"{kind}'s build returns another shape than its forward"
    shared = [x, y, error]
    before = [array.copy() for array in shared]
    found = {name: np.array(g) for name, g in layer.gradients(error).items()}
    found["input"] = np.array(layer.backward(error))
    assert all(map(np.array_equal, shared, before)), f"{kind} changes a signal in place"

    def loss():
        copy = layer.bare_copy()  # so that running averages stay as they are
        vars(copy).update({name: array.copy() for name, array in layer.arrays().items()})
        return np.sum(copy.forward(x.copy(), step) * error, dtype=np.float64)

    for name, gradient in found.items():
        array = x if name == "input" else getattr(layer, name)
        assert gradient.shape == array.shape, f"{kind}'s gradient of {name} has the wrong shape"
        # Float32 blurs a short step, and a long one may cross a kink, so any of these may serve.
        ways = [(2e-2, (1, -1)), (3e-3, (1, -1)), (1e-3, (1, 0)), (1e-3, (0, -1))]
        misses = [abs(numerical_gradient(loss, array, *way) - gradient) for way in ways]
        allowed = 2e-3 * (abs(gradient) + abs(gradient).mean()) + 2e-4
        assert (np.min(misses, axis=0) <= allowed).all(), f"{kind}'s gradient of {name} is wrong"


STEPS = {"training": Step(1, [0.1], 1, 0), "predicting": None}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation(name):
    check_activation(name)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss(name):
    check_loss(name)


@pytest.mark.parametrize("mode", STEPS)
@pytest.mark.parametrize("kind", LAYERS)
def test_a_layer(kind, mode):
    check_layer(kind, STEPS[mode])


@pytest.mark.parametrize("mode", STEPS)
@pytest.mark.parametrize("kind", ["activation", "batch_norm"])
def test_a_layer_for_rows_that_takes_pictures_too(kind, mode):
    check_layer(kind, STEPS[mode], PICTURE)


def test_a_slope_or_gradient_that_is_slightly_wrong_is_found(monkeypatch):
    leaky = ACTIVATIONS["leaky_relu"]._replace(slope=lambda z, y: np.where(z > 0, 1, 0.011))
    monkeypatch.setitem(ACTIVATIONS, "wrong", leaky)
    with pytest.raises(AssertionError, match="slope is wrong"):
        check_activation("wrong")
    monkeypatch.setitem(LOSSES, "wrong", LOSSES["cross_entropy"]._replace(from_logits=False))
    with pytest.raises(AssertionError, match="wrong's gradient"):
        check_loss("wrong")
    backward = LAYERS["batch_norm"].backward
    monkeypatch.setattr(LAYERS["batch_norm"], "backward", lambda *a: 1.02 * backward(*a))
    with pytest.raises(AssertionError, match="gradient of input is wrong"):
        check_layer("batch_norm", STEPS["training"])
