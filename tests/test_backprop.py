"""Whole steps of training against float64 NumPy, whose gradients are numerical."""

import numpy as np
import pytest

from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.numerics.batches import Step
from pipeline.settings.schema import Model, Train
from pipeline.training.dropout import Dropout, with_dropout
from pipeline.training.initial import initial_network
from pipeline.training.training import Training
from tests import oracle
from tests.oracle import numerical_gradient

BATCH_SIZES = [1, 5, 40]


def dropout_masks(network, share, batch_size, step, seed=0):
    return [
        layer.forward(np.ones((batch_size, *layer.input_shape), "f4"), Step(step, [], 1, seed))
        for layer in with_dropout(network.layers, share)
        if isinstance(layer, Dropout)
    ]


def assert_follows_the_oracle(model, train, update, steps=3, atol=5e-6):
    """The last batch is a short one."""
    rng, size = np.random.default_rng(0), train.batch_size
    count = steps * size - size // 2
    images = rng.integers(0, 256, (count, 4, 4), np.uint8) * (rng.random((count, 4, 4)) < 0.7)
    labels = (2 - np.arange(count)) % 3
    training = Training(Digits(images, labels), None, model, train, seed=0)
    training.run_epoch()

    start = initial_network(model, train.loss, Preparation(4), 3, seed=0)
    weights, biases = ([a.astype(float) for a in part] for part in (start.weights, start.biases))
    states = [{} for _ in weights + biases]
    rates = np.broadcast_to(train.learning_rate, len(weights))
    low, high = model.input_range
    for step in range(steps):
        batch = slice(step * size, (step + 1) * size)
        x, targets = (
            low + images[batch].reshape(-1, 16) / 255 * (high - low),
            np.eye(3)[labels[batch]],
        )
        masks = dropout_masks(start, train.dropout, len(x), step + 1)
        gradients = oracle.numerical_gradients(
            weights, biases, start.activations, x, targets, masks
        )
        for n, (array, gradient) in enumerate(zip(weights + biases, gradients, strict=True)):
            gradient += train.weight_decay * array * (array.ndim == 2)
            update(array, gradient, states[n], rates[n % len(rates)], step + 1, train.momentum)
    trained = training.network()
    for actual, wanted in zip(trained.weights + trained.biases, weights + biases, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=atol)


@pytest.mark.parametrize("batch_size", BATCH_SIZES)
@pytest.mark.parametrize("hidden", [(), (1,), (17, 4)])
@pytest.mark.parametrize("loss", ["squared_error", "cross_entropy"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "leaky_relu"])
def test_plain_descent(activation, loss, hidden, batch_size):
    train = Train(batch_size=batch_size, loss=loss, learning_rate=0.5, shuffle=False)
    assert_follows_the_oracle(Model(hidden, activation, input_range=(-0.25, 1)), train, oracle.sgd)


@pytest.mark.parametrize("batch_size", BATCH_SIZES)
@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("input_range", [(0, 1), (0.01, 1)])
@pytest.mark.parametrize(
    ("optimizer", "momentum", "decay"), [("sgd", 0.8, 0.05), ("adam", 0, 0), ("adam", 0.5, 0.05)]
)
def test_optimisers_with_dropout_and_a_rate_for_each_layer(
    optimizer, momentum, decay, input_range, dropout, batch_size
):
    train = Train(
        learning_rate=(0.01, 0.02, 0.03), batch_size=batch_size, optimizer=optimizer,
        momentum=momentum, weight_decay=decay, dropout=dropout, shuffle=False,
    )  # fmt: skip
    model = Model((5, 4), "tanh", input_range=input_range)
    assert_follows_the_oracle(model, train, getattr(oracle, optimizer), steps=5, atol=2e-5)


def test_dropout_leaves_out_its_share_afresh_and_keeps_the_mean():
    network = initial_network(Model((300, 200)), "cross_entropy", Preparation(4), 3, 0)
    first, second = dropout_masks(network, 0.25, 100, step=1)
    assert (first.shape, second.shape) == ((100, 300), (100, 200))
    assert np.unique(first) == pytest.approx([0, 4 / 3])
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.01)
    others = [dropout_masks(network, 0.25, 100, step, seed)[0] for seed, step in [(0, 2), (1, 1)]]
    for other in [
        *others,
        np.roll(first, 1, 0),
        np.roll(first, 1, 1),
        np.c_[second, second][:, :300],
    ]:
        assert np.mean((first == 0) & (other == 0)) == pytest.approx(0.25**2, abs=0.01)


def test_batch_norm_follows_ioffe_and_szegedy():
    """The last batch is a single sample, which has no variance and so leaves the averages alone."""
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (25, 4, 4), np.uint8), np.arange(25) % 3
    model = Model((5,), "tanh", batch_norm=True)
    train = Train(batch_size=8, learning_rate=(0.2, 0.3), weight_decay=0.1, shuffle=False)
    training = Training(Digits(images, labels), None, model, train, seed=0)
    w1, w2 = (weights.astype(float) for weights in training.network().weights)
    b1, b2, scale, shift, mean, variance = (
        np.zeros(5),
        np.zeros(3),
        *np.array([[1.0], [0], [0], [1]]).repeat(5, 1),
    )
    training.run_epoch()

    def outputs(x, from_batch):
        z = x @ w1 + b1
        centre, spread = (z.mean(axis=0), z.var(axis=0)) if from_batch else (mean, variance)
        hidden = np.tanh((z - centre) / np.sqrt(spread + 1e-5) * scale + shift)
        return oracle.ACTIVATIONS["softmax"](hidden @ w2 + b2)

    inputs, learned = images.reshape(25, 16) / 255, [w1, b1, scale, shift, w2, b2]
    for start in range(0, 25, 8):
        x, targets = inputs[start : start + 8], np.eye(3)[labels[start : start + 8]]

        def loss(x=x, targets=targets):
            return -np.sum(targets * np.log(outputs(x, len(x) > 1))) / len(x)

        gradients = [numerical_gradient(loss, array, 1e-6) for array in learned]
        if len(x) > 1:
            mean += 0.1 * ((x @ w1 + b1).mean(axis=0) - mean)
            variance += 0.1 * ((x @ w1 + b1).var(axis=0, ddof=1) - variance)
        for array, gradient, rate in zip(learned, gradients, [0.2] * 4 + [0.3] * 2, strict=True):
            array -= rate * (gradient + 0.1 * array * (array.ndim == 2))

    network = training.network()
    found = [array for layer in network.layers for array in layer.arrays().values()]
    for actual, wanted in zip(found, [w1, b1, scale, shift, mean, variance, w2, b2], strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5)
    np.testing.assert_allclose(
        network.forward(np.float32(inputs)), outputs(inputs, False), atol=1e-5
    )
