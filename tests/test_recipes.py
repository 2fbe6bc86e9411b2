from dataclasses import replace

import numpy as np
import pytest

from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.configuration.composing import composed_settings
from pipeline.images.augmentation import with_rotations
from pipeline.network.prediction import classify
from pipeline.training.initial import initial_network
from pipeline.training.training import Training
from tests import oracle
from tests.project import ROOT
from tests.writers import split_digits


def recipe(name, *overrides):
    return composed_settings(ROOT, [f"recipe={name}", *overrides])


def augmented(digits, settings):
    angles = settings.augment.angles
    return Digits(with_rotations(digits.images, angles), digits.labels.repeat(1 + len(angles)))


@pytest.mark.parametrize(
    ("name", "overrides", "update", "rates"),
    [
        ("bigmoyan", [], oracle.bigmoyan_update, (0.3, 0.3)),
        ("bigmoyan", ["train.learning_rate=[0.1,0.4]"], oracle.bigmoyan_update, (0.1, 0.4)),
        ("rashid", [], oracle.rashid_update, (0.3, 0.3)),
        ("rashid_rotations", [], oracle.rashid_update, (0.01, 0.01)),
    ],
)
def test_a_classic_recipe_follows_the_oracle(mnist, name, overrides, update, rates):
    settings = recipe(name, *overrides)
    digits = augmented(mnist.take(slice(60)), settings)
    start = initial_network(settings.model, settings.train.loss, Preparation(28), 10, settings.seed)
    (w1, w2), (b1, b2) = ([a.astype(float) for a in part] for part in (start.weights, start.biases))
    for done in range(1, 61):
        update(w1, b1, w2, b2, digits.images[done - 1].ravel(), digits.labels[done - 1], rates)
        train = replace(settings.train, max_updates=done)
        network = Training(digits, None, settings.model, train, settings.seed).run()
        for actual, wanted in zip(network.weights + network.biases, (w1, w2, b1, b2), strict=True):
            np.testing.assert_allclose(actual, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "units", "epochs", "angles", "spread"),
    [
        ("bigmoyan", 9, 1, (), 0.1 / 3**0.5),
        ("rashid", 100, 5, (), 100**-0.5),
        ("rashid_rotations", 200, 10, (10, -10), 784**-0.5),
    ],
)
def test_a_classic_recipe_starts_as_its_tutorial_does(name, units, epochs, angles, spread):
    settings = recipe(name)
    network = initial_network(settings.model, settings.train.loss, Preparation(28), 10, 0)
    assert network.sizes == (784, units, 10)
    assert network.weights[0].std() == pytest.approx(spread, rel=0.02)
    assert (settings.train.epochs, settings.augment.angles) == (epochs, angles)
    assert settings.data.validation_fraction == 0


@pytest.mark.parametrize(
    ("name", "seeds", "lowest", "highest"),
    [
        ("bigmoyan", 5, 0.874, 0.899),
        ("rashid", 3, 0.946, 0.954),
        pytest.param("rashid_rotations", 1, 0.972, 0.979, marks=pytest.mark.slow),
        pytest.param("fast", 5, 0.995, 1, marks=pytest.mark.slow),
        pytest.param("convolutional", 1, 0.996, 1, marks=pytest.mark.slow),
        pytest.param("best train.epochs=3", 1, 0.995, 1, marks=pytest.mark.slow),
    ],
)
def test_mean_accuracy_on_all_of_mnist(mnist, mnist_test, name, seeds, lowest, highest):
    settings = recipe(*name.split())
    digits = augmented(split_digits(mnist, mnist_test, settings.data)["train"], settings)
    networks = [
        Training(digits, None, settings.model, settings.train, seed, settings.warp).run()
        for seed in range(seeds)
    ]
    right = [classify(network, mnist_test.images) == mnist_test.labels for network in networks]
    assert lowest <= np.mean(right) <= highest
