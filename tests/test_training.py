from dataclasses import replace

import numpy as np
import pytest

from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.network import scores
from pipeline.network.prediction import classify
from pipeline.numerics.replay import epoch as replay
from pipeline.settings.schema import Model, Train, Warp
from pipeline.training.epochs import target_table
from pipeline.training.initial import hidden_units, initial_network
from pipeline.training.schedule import learning_rates
from pipeline.training.training import Training
from tests import oracle

MODEL = Model(hidden=(30,))
TRAIN = Train(epochs=3, batch_size=32, momentum=0.9)


@pytest.fixture
def training(mnist):
    def build(model=MODEL, seed=0, warp=None, **changes):
        digits, validation = mnist.take(slice(500)), mnist.take(slice(500, 700))
        return Training(digits, validation, model, replace(TRAIN, **changes), seed, warp or Warp())

    return build


def same(a, b):
    return all(map(np.array_equal, a.weights + a.biases, b.weights + b.biases))


def test_the_seed_alone_decides_the_result(training, monkeypatch):
    first = training()
    network = first.run()
    monkeypatch.setattr(replay, "_MOST_SAMPLES_AT_ONCE", 1)
    again = training()
    assert same(again.run(), network)
    assert again.history == first.history
    assert not same(training(seed=1).run(), network)


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_reported_scores_match_the_oracle(training, mnist, loss):
    run = training(loss=loss, label_smoothing=0.1)
    network = run.run()
    images, labels = mnist.take(slice(500, 700))
    parts = network.weights, network.biases, network.activations, images.reshape(-1, 784) / 255
    targets = np.eye(10)[labels] * 0.9 + 0.01
    assert run.history[-1].validation_loss == pytest.approx(oracle.mean_loss(*parts, targets), 1e-5)
    assert run.history[-1].validation_accuracy == np.mean(
        oracle.outputs(*parts).argmax(1) == labels
    )


def test_the_training_loss_is_the_mean_over_the_epoch(training, mnist):
    run = training(epochs=1, learning_rate=1e-20)
    network = run.run()
    images, labels = mnist.take(slice(500))
    parts = network.weights, network.biases, network.activations, images.reshape(-1, 784) / 255
    errors = np.eye(10)[labels] - oracle.outputs(*parts)
    assert run.history[0].train_loss == pytest.approx(oracle.mean_loss(*parts, np.eye(10)[labels]))
    assert run.history[0].train_accuracy == np.mean(oracle.outputs(*parts).argmax(1) == labels)
    assert run.history[0].train_squared_error == pytest.approx((errors**2).sum() / 2 / 500)


def test_stops_at_max_updates(training):
    run = training(max_updates=20)
    run.run()
    assert [epoch.updates for epoch in run.history] == [16, 20]
    assert run.reason_to_stop == "max_updates"


def test_stops_below_the_error_threshold(training):
    run = training(epochs=100, error_threshold=0.01)
    run.run()
    *before, last = (epoch.train_squared_error for epoch in run.history)
    assert last < 0.01 <= min(before)
    assert run.reason_to_stop == "error_threshold"


def test_patience_keeps_the_best_weights(training):
    run = training(epochs=100, patience=3)
    network = run.run()
    best = int(np.argmax([epoch.validation_accuracy for epoch in run.history])) + 1
    assert len(run.history) == best + 3
    assert same(network, training(epochs=best).run())


def test_warps_are_fresh_in_each_epoch(training):
    def losses(warp):
        run = training(learning_rate=1e-20, warp=warp)
        run.run()
        return {round(epoch.train_loss, 6) for epoch in run.history}

    assert len(losses(Warp())) == 1
    assert len(losses(Warp(rotation=20))) == 3


def test_a_deskewing_network_deskews_what_it_classifies(training, mnist_test):
    network = training(replace(MODEL, deskew=True)).run()
    images, labels = mnist_test.take(slice(500))
    shifted = np.roll(images, 3, axis=2)
    assert np.mean(classify(network, shifted) == labels) > 0.8
    assert np.mean(classify(replace(network, preparation=Preparation(28)), shifted) == labels) < 0.5


@pytest.mark.parametrize("rate", [10.0, 1e6, 1e30])
@pytest.mark.parametrize("batch_size", [1, 32])
def test_divergence_names_the_rate(training, rate, batch_size):
    with pytest.raises(UserError, match="diverged.*train.learning_rate"):
        training(learning_rate=rate, batch_size=batch_size).run()


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (Model((32,), "tanh", input_range=(40, 41)), {"learning_rate": 0.3}),  # saturated
        (MODEL, {"weight_decay": 1.0}),  # shrunk to nothing
        (
            Model((9, 9, 9), "sigmoid", init="uniform"),
            {"batch_size": 1, "momentum": 0, "loss": "squared_error"},
        ),
    ],
)
def test_a_network_with_one_answer_is_no_result(training, model, changes):
    with pytest.raises(UserError, match="nearly every picture for a"):
        training(model, **changes).run()


def test_a_network_that_has_barely_begun_is_a_result(training, mnist):
    network = training(Model((9,), "sigmoid", init="uniform"), batch_size=1, max_updates=5).run()
    assert len(set(classify(network, mnist.images[:100]))) == 1


def test_dropout_is_off_when_a_network_classifies(training, mnist):
    network, images = training(dropout=0.5).run(), mnist.images[:200]
    parts = network.weights, network.biases, network.activations, images.reshape(-1, 784) / 255
    assert np.array_equal(classify(network, images), oracle.outputs(*parts).argmax(axis=1))
    assert not same(network, training().run())


def test_schedule_and_targets():
    train = Train(learning_rate=(1, 2), schedule="triangle", warmup=0.25)
    factors = np.interp((np.arange(8) + 0.5) / 8, [0, 0.25, 1], [0, 1, 0])
    np.testing.assert_allclose(learning_rates(train, 2, range(8), 8), np.outer(factors, [1, 2]))
    table = target_table(Train(label_smoothing=0.2), 4)
    np.testing.assert_allclose(table[1], [0.05, 0.85, 0.05, 0.05], rtol=1e-6)


def test_the_cosine_schedule_rises_and_then_falls_as_half_a_cosine():
    done = (np.arange(40) + 0.5) / 40
    for warmup in (0, 0.25):
        train = Train(learning_rate=2, schedule="cosine", warmup=warmup)
        expected = 1 + np.cos(np.pi * (done - warmup) / (1 - warmup))
        expected[done < warmup] = 8 * done[done < warmup]
        np.testing.assert_allclose(learning_rates(train, 1, range(40), 40)[:, 0], expected, 1e-6)


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (MODEL, {"learning_rate": (0.1, 0.2, 0.3)}, "train.learning_rate .* list of 2"),
        (Model(batch_norm=True), {"batch_size": 1}, "train.batch_size of at least 2"),
    ],
)
def test_settings_that_do_not_fit_the_layers_are_refused(training, model, changes, message):
    with pytest.raises(UserError, match=message):
        training(model, **changes)


def test_rules_of_thumb():
    assert [hidden_units(size, 784, 10) for size in (7, "log2", "sqrt", "sqrt+9")] == [7, 9, 28, 37]


def test_a_network_past_the_limit_is_refused():
    with pytest.raises(UserError, match="model.hidden"):
        initial_network(Model(hidden=(60_000, 60_000)), "cross_entropy", Preparation(28), 10, 0)


def test_scores_with_an_absent_digit():
    matrix = scores.confusion_matrix(np.array([0, 0, 2, 3]), np.array([0, 2, 2, 0]), classes=3)
    assert scores.headline(matrix) == {
        "accuracy": 0.5,
        "accuracy_low": pytest.approx(0.15003899),
        "accuracy_high": pytest.approx(0.84996101),
        "errors": 2,
        "samples": 4,
    }
    rows, keys = scores.per_digit(matrix), ("accuracy", "correct", "total")
    assert {digit: {key: row[key] for key in keys} for digit, row in rows.items()} == {
        "0": {"accuracy": 0.5, "correct": 1, "total": 2},
        "1": {"accuracy": None, "correct": 0, "total": 0},
        "2": {"accuracy": 1.0, "correct": 1, "total": 1},
        "3": {"accuracy": 0.0, "correct": 0, "total": 1},
    }
    assert {"actual": 3, "predicted": 0, "count": 1} in scores.confusion_rows(matrix)
    assert [row["errors"] for row in scores.error_rows(matrix)] == [1, 0, 0, 1]
    assert scores.table(matrix).splitlines()[2].split()[:4] == ["1", "-", "0", "0"]
