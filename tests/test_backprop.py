from dataclasses import replace

import numpy as np
import pytest

from pipeline.base.preparation import Preparation
from pipeline.network.initial import initial_network
from pipeline.network.learner import Learner
from pipeline.network.plan import target_table, update_rule
from pipeline.settings.schema import Model, Train
from tests import oracle


def parameters(network):
    return [array.astype(float) for array in (*network.weights, *network.biases)]


def problem(activation, loss, batch_size, hidden=(5, 4)):
    rng = np.random.default_rng(0)
    model = Model(hidden, activation, input_range=(-0.25, 1))
    network = initial_network(model, loss, Preparation(4), 3, seed=0)
    biases = tuple(rng.normal(0, 0.3, len(b)).astype(np.float32) for b in network.biases)
    images = rng.integers(0, 256, (batch_size, 4, 4), np.uint8) * (rng.random((4, 4)) < 0.7)
    targets = target_table(Train(label_smoothing=0.1), 3)[rng.integers(0, 3, batch_size)]
    return model, replace(network, biases=biases), images, targets


def gradients(network, images, targets):
    arrays, layers = parameters(network), len(network.weights)
    x = images.reshape(len(images), -1) / 255 * 1.25 - 0.25
    return oracle.numerical_gradients(
        arrays[:layers], arrays[layers:], network.activations, x, targets
    )


@pytest.mark.parametrize("batch_size", [1, 5, 40])
@pytest.mark.parametrize("hidden", [(), (1,), (16, 4)])
@pytest.mark.parametrize("loss", ["squared_error", "cross_entropy"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_an_update_is_the_numerical_gradient(activation, loss, hidden, batch_size):
    model, network, images, targets = problem(activation, loss, batch_size, hidden)
    learner = Learner(network, update_rule(model, Train()), batch_size)
    rates = np.ones((1, len(network.weights)), np.float32)
    learner.learn(images, np.arange(batch_size), targets, rates, np.zeros(2))
    before, after = parameters(network), parameters(learner.network())
    for old, new, gradient in zip(before, after, gradients(network, images, targets), strict=True):
        np.testing.assert_allclose(old - new, gradient, atol=2e-6)


@pytest.mark.parametrize("batch_size", [1, 5, 40])
def test_momentum_decay_and_a_rate_for_each_layer(batch_size):
    model, network, images, targets = problem("tanh", "cross_entropy", batch_size)
    rule = update_rule(model, Train(momentum=0.8, weight_decay=0.05))
    learner, rates = Learner(network, rule, batch_size), np.float32([[0.1, 0.2, 0.3]])
    expected = parameters(network)
    velocities = [np.zeros_like(array) for array in expected]
    for _ in range(4):
        for n, gradient in enumerate(gradients(learner.network(), images, targets)):
            decay = 0.05 * expected[n] if n < 3 else 0
            velocities[n] = 0.8 * velocities[n] + gradient + decay
            expected[n] -= rates[0, n % 3] * velocities[n]
        learner.learn(images, np.arange(batch_size), targets, rates, np.zeros(2))
    for actual, wanted in zip(parameters(learner.network()), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=5e-6)
