"""Approved code gives the same bits when it is replayed, and all other code runs as written."""

import inspect
import itertools
import random
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from pipeline.base.digits import Digits
from pipeline.network import activations, layers
from pipeline.network.losses import LOSSES
from pipeline.numerics import approval, products
from pipeline.numerics.batches import Batches
from pipeline.numerics.formulas import elementwise
from pipeline.numerics.replay.recording import Recording
from pipeline.settings.schema import Model, Train
from pipeline.training import loop, optimisers
from pipeline.training.training import Training
from tests import approve
from tests.project import ROOT

MODEL = Model((20,))
TRAIN = Train(epochs=2, batch_size=5, learning_rate=0.02, momentum=0.9, schedule="triangle")
RASHID = (
    Model((20,), "sigmoid", biases=False, input_range=(0.01, 1)),
    Train(epochs=2, loss="squared_error", pass_back="raw_error"),
)
STEP = "optimiser.step(network.layers, gradients, step)"


@pytest.fixture
def plays(monkeypatch):
    """A list that grows whenever a recording is played."""
    found, play = [], Recording.play
    monkeypatch.setattr(Recording, "play", lambda *a: found.append(1) or play(*a))
    monkeypatch.setattr(approval, "_said", [])
    return found


@pytest.fixture
def train(mnist, plays):
    """It returns the bytes of the weights and the history. `between` gets each epoch's start."""

    def run(model=MODEL, settings=TRAIN, between=lambda training, epoch: None):
        plays.clear()
        training = Training(mnist.take(slice(150)), None, model, settings, 0)
        for epoch in (1, 2):
            between(training, epoch)
            training.run_epoch()
        network = training.network()
        return [a.tobytes() for a in network.weights + network.biases], training.history

    return run


def test_all_approved_code_gives_the_bits_of_the_code_as_written(mnist, monkeypatch):
    listed, seen = approval.APPROVED, set()

    class Noting:
        def __contains__(self, fingerprint):
            seen.add(fingerprint)
            return fingerprint in listed

    expected = [approve.as_written(mnist, *case) for _, *case in approve.cases()]
    monkeypatch.setattr(approval, "APPROVED", Noting())
    for (name, *case), wanted in zip(approve.cases(), expected, strict=True):
        assert approve.outcome(mnist, *case) == wanted, name
    assert not listed - seen, "pipeline/approved.txt is out of date; run `make approve`"


def random_problem(seed):
    """Any list of layers, with sizes that threads divide in every way."""
    pick = random.Random(seed).choice
    widths = [1, 10, 16, 48, 170, 330]
    entries = [*widths, *({"kind": "dense", "units": n} for n in widths), {"kind": "softmax"}]
    entries += [{"kind": "batch_norm"}, {"kind": "activation", "name": "tanh"}] * 2
    model = Model(
        hidden=tuple(pick(entries) for _ in range(pick([0, 1, 2, 3]))),
        activation=pick(["relu", "sigmoid"]),
        batch_norm=pick([False, True]),
        biases=pick([False, True]),
        input_range=pick([(0, 1), (0.01, 1)]),
    )
    train = Train(
        epochs=2,
        learning_rate=0.001,
        batch_size=pick([2, 16, 17, 100]),
        optimizer=pick(["sgd", "sgd", "adam"]),
        loss=pick(["squared_error", "cross_entropy"]),
        momentum=pick([0, 0.5]),
        dropout=pick([0, 0.2]),
        pass_back=pick(["gradient", "raw_error"]),
    )
    return pick([3, 10, 200]), model, train, pick([2, 3, 4])


@pytest.mark.parametrize("seed", range(40))
def test_any_list_of_approved_layers_is_replayed_to_the_same_bits(mnist, plays, monkeypatch, seed):
    classes, *case = random_problem(seed)
    digits = Digits(mnist.images[:400], (classes - 1 - np.arange(400)) % classes)
    replayed = approve.outcome(digits, *case)
    assert plays
    edit(monkeypatch, first("pass"))
    assert approve.outcome(digits, *case) == replayed


def test_each_dense_recipe_is_replayed_from_a_cold_start_and_none_says_anything():
    code = """
from unittest.mock import patch
from pipeline import api
from pipeline.numerics.replay.recording import Recording
from tests.project import ROOT, shipped_digits
digits = shipped_digits("mnist_train").take(slice(300))
runs = [(path.stem, {}) for path in (ROOT / "conf/recipe").glob("*.yaml")]
for recipe, settings in [*runs, ("default", {"model.batch_norm": True})]:
    settings |= {"train.epochs": 1, "model.hidden": [30]}
    with patch.object(Recording, "play", autospec=True, side_effect=Recording.play) as play:
        network = api.train(*digits, recipe, settings, quiet=True)
    assert play.called == (not network.layers[1].takes_pictures), recipe
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def edited_loop(*edits, **names):
    source = inspect.getsource(loop)
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    names |= {"np": np, "itertools": itertools, "__name__": loop.__name__}
    exec(compile(source, loop.__file__, "exec"), names)  # it even claims the same file
    return names["learn"]


def first(line):
    return "outputs = network.f", f"{line}\n        outputs = network.f"


def edit(monkeypatch, *edits, **names):
    monkeypatch.setattr(loop, "learn", edited_loop(*edits, **names))


@pytest.mark.parametrize("problem", [(MODEL, TRAIN), RASHID], ids=["momentum", "rashid"])
@pytest.mark.parametrize("look", ["'step'", "network.layers[0].weights.sum()", "gradients"])
def test_a_print_shows_each_step_changes_no_bit_and_is_said_to_be_slower_once(
    train, plays, monkeypatch, capsys, problem, look
):
    expected = train(*problem)
    assert plays
    edit(monkeypatch, (STEP, f"print('>', {look}); {STEP}"))
    assert train(*problem) == expected
    out, err = capsys.readouterr()
    assert out.count(">") == 2 * 150 // problem[1].batch_size
    [note] = err.splitlines()
    assert "learn (pipeline/training/loop.py, line" in note
    assert "slower" in note and "make approve" in note


@pytest.mark.parametrize(
    "change",
    [
        ("in batches:", "in itertools.islice(batches, 20):"),
        (STEP, f"next(COUNTER) <= 20 and {STEP}"),
        (STEP, f"SEEN.append(1); len(SEEN) <= 20 and {STEP}"),
        (STEP, f"step.number <= 20 and {STEP}"),
    ],
)
def test_a_limit_or_a_counter_stops_the_learning_where_it_says(mnist, monkeypatch, change):
    def weights(**changes):
        settings = replace(TRAIN, epochs=1, schedule="constant", **changes)
        return Training(mnist.take(slice(150)), None, MODEL, settings, 0).run().weights[0]

    expected = weights(max_updates=20)
    edit(monkeypatch, change, COUNTER=itertools.count(1), SEEN=[])
    assert np.array_equal(weights(), expected)


def test_a_coin_is_tossed_once_for_each_step(train, monkeypatch):
    coin, usual = np.random.default_rng(0), train()
    tosses = np.random.default_rng(0).uniform(size=61)
    edit(monkeypatch, (STEP, f"TOSSES[step.number - 1] < 0.9 and {STEP}"), TOSSES=tosses)
    expected = train()
    edit(monkeypatch, (STEP, f"COIN.uniform() < 0.9 and {STEP}"), COIN=coin)
    assert train() == expected != usual
    assert coin.uniform() == tosses[60]


@pytest.mark.parametrize(
    "line",
    [
        "x, targets = 0.7 * x + 0.3 * x[::-1], 0.7 * targets + 0.3 * targets[::-1]",
        "x, targets = x[:2], targets[:2]",
    ],
)
def test_the_learning_curve_is_that_of_the_edited_batches(train, monkeypatch, line):
    losses = []
    note = STEP, f"LOSSES.extend(-(targets * np.log(outputs)).sum(axis=1)); {STEP}"
    edit(monkeypatch, first(line), note, LOSSES=losses)
    _, history = train()
    expected = np.reshape(losses, (2, -1)).mean(axis=1)
    assert [epoch.train_loss for epoch in history] == pytest.approx(expected, 1e-5)


def test_a_layer_can_be_frozen_for_one_epoch(train, monkeypatch):
    seen = []
    edit(monkeypatch, (STEP, f"step.epoch > 1 or gradients[0].clear(); {STEP}"))
    weights, _ = train(between=lambda training, _: seen.append(training.network().weights))
    assert np.array_equal(seen[0][0], seen[1][0])
    assert not np.array_equal(seen[0][1], seen[1][1])
    assert weights[0] != seen[0][0].tobytes()


def new_momentum(training, epoch):
    training.learner.optimiser.settings = replace(TRAIN, momentum=0.5 if epoch == 1 else 0.9)


def new_activation(training, epoch):
    training.learner.network.layers[1].name = "tanh" if epoch == 1 else "relu"


def pruned(training, epoch):
    weights = training.learner.network.weights[0]
    weights[abs(weights) < 0.03 * epoch] = 0


@pytest.mark.parametrize(
    ("problem", "between"),
    [((MODEL, TRAIN), new_momentum), ((MODEL, TRAIN), new_activation), (RASHID, pruned)],
)
def test_a_change_between_epochs_counts_in_the_replay(train, plays, monkeypatch, problem, between):
    only_first = train(*problem, lambda training, _: training.history or between(training, 1))
    replayed = train(*problem, between)
    assert len(plays) == 2
    edit(monkeypatch, first("pass"))
    assert train(*problem, between) == replayed != only_first
    assert not plays


@pytest.mark.parametrize("place", ["outputs = network.f", "optimiser.step("])
def test_an_edit_to_the_weights_counts_where_the_blank_pixel_is_factored_out(
    train, monkeypatch, place
):
    clip = "w = network.layers[0].weights; np.clip(w, -0.02, 0.02, out=w); w[400] = 1; "
    edit(monkeypatch, (place, clip + place))
    factored = np.frombuffer(train(*RASHID)[0][0], np.float32)
    monkeypatch.setattr("pipeline.numerics.replay.epoch.SMALL_BATCH", 0)
    dense = np.frombuffer(train(*RASHID)[0][0], np.float32)
    assert not np.array_equal(factored, dense)
    np.testing.assert_allclose(factored, dense, atol=1e-5)


@pytest.mark.parametrize(
    ("owner", "name", "calls"),
    [
        (layers, "affine", 120),
        (layers.Dense, "forward", 120),
        (optimisers.SGD, "update", 240),
        (optimisers, "flushed", 240),  # which a compiled formula calls
        (products, "_multiply", 300),
        (Batches, "__iter__", 2),
    ],
)
def test_a_function_that_a_notebook_replaces_runs_each_time(train, monkeypatch, owner, name, calls):
    expected, original, seen = train(), getattr(owner, name), []

    def replacement(*arguments):
        seen.append(1)
        return original(*arguments)

    monkeypatch.setattr(owner, name, replacement)
    assert train() == expected
    assert len(seen) == calls


def test_so_does_a_mock_a_subclass_an_entry_and_reloaded_code(train, plays, monkeypatch):
    expected, seen = train(), []
    with monkeypatch.context() as patch:
        patch.setattr(layers, "matmul", Mock(wraps=layers.matmul))
        assert train() == expected
        assert layers.matmul.call_count == 60
    with monkeypatch.context() as patch:
        patch.setattr(optimisers, "OPTIMISERS", dict(optimisers.OPTIMISERS))

        class Counting(optimisers.SGD):
            def step(self, *arguments):
                seen.append(1)
                super().step(*arguments)

        def swap(training, _):
            training.learner.optimiser.__class__ = Counting

        assert train(between=swap) == expected
        assert len(seen) == 60
    with monkeypatch.context() as patch:
        doubled = LOSSES["cross_entropy"]._replace(gradient=elementwise(lambda y, t: 2 * (y - t)))
        patch.setitem(LOSSES, "cross_entropy", doubled)
        assert train(settings=replace(TRAIN, learning_rate=0.01)) == expected
    with monkeypatch.context() as patch:  # IPython's autoreload changes a function in place
        relu = inspect.unwrap(activations.ACTIVATIONS["relu"].function)
        patch.setattr(relu, "__code__", (lambda z: np.maximum(z, 0) / 2).__code__)
        assert train() != expected
    assert train() == expected
    assert plays


HALVINGS = "g *= 0.5", "g[...] = g / 2", "np.multiply(g, 0.5, out=g)", "halve(g)"


@elementwise
def halve(gradient):
    gradient *= 0.5


@pytest.mark.parametrize("momentum", [0, 0.9])
@pytest.mark.parametrize("batch_size", [1, 64])
@pytest.mark.parametrize("halving", HALVINGS)
def test_halving_each_gradient_in_place_is_halving_the_rate(
    train, monkeypatch, halving, batch_size, momentum
):
    settings = replace(TRAIN, batch_size=batch_size, momentum=momentum)
    expected, _ = train(MODEL, replace(settings, learning_rate=settings.learning_rate / 2))
    each = f"for g in (g for found in gradients for g in found.values()): {halving}"
    edit(monkeypatch, (STEP, f"{each}\n        {STEP}"), halve=halve)
    for found, wanted in zip(train(MODEL, settings)[0], expected, strict=True):
        np.testing.assert_allclose(
            np.frombuffer(found, "f4"), np.frombuffer(wanted, "f4"), atol=1e-5
        )


@pytest.mark.parametrize("problem", [(MODEL, TRAIN), (RASHID[0], replace(RASHID[1], batch_size=5))])
def test_a_debugger_sees_each_step_and_changes_no_bit(train, problem):
    expected, usual, seen = train(*problem), sys.gettrace(), []
    slope = inspect.unwrap(activations.ACTIVATIONS["sigmoid"].slope).__code__
    sys.settrace(lambda frame, *_: seen.append(frame.f_code))
    try:
        assert train(*problem) == expected
    finally:
        sys.settrace(usual)
    assert [code.co_qualname for code in seen].count("Network.backward") == 60
    assert seen.count(slope) == (120 if problem[0].activation == "sigmoid" else 0)


def test_a_comment_or_an_unused_entry_keeps_the_speed_and_an_edit_does_not(project):
    def notes():
        output = project.app("train.epochs=1", "hydra.run.dir=r")
        return [line for line in output.splitlines() if line.startswith("note:")]

    project.edit("pipeline/training/loop.py", "        yield", "        # A remark.\n        yield")
    project.edit("pipeline/training/loop.py", '"""Learn for', '"""Learn, for')
    entry = '"twice": activation(lambda z: 2 * z, lambda z, y: 2),'
    project.edit("pipeline/network/activations.py", "S = {\n", f"S = {{\n    {entry}\n")
    assert notes() == []
    project.edit("pipeline/network/activations.py", "np.maximum(z, 0)", "np.maximum(z, 0.0)")
    [note] = notes()
    assert "pipeline/network/activations.py" in note


@pytest.mark.slow
def test_approving_gives_the_speed_back_unless_the_replay_would_differ(project):
    path, listed = "pipeline/training/loop.py", project.path / "pipeline/approved.txt"
    project.edit(path, "        yield", "        print(end='.')\n        yield")
    before = listed.read_bytes()
    assert "nothing new is approved" in project.run("python", "-m", "tests.approve", fails=True)
    assert listed.read_bytes() == before

    project.edit(path, "        print(end='.')\n", "")
    project.edit(path, "/ len(x)", "/ len(x) / 2")
    assert "note:" in project.app("hydra.run.dir=before")
    project.run("python", "-m", "tests.approve")
    assert "note:" not in project.app("hydra.run.dir=after")
    weights = [
        (project.path / run / "models/network.txt").read_bytes() for run in ("before", "after")
    ]
    assert weights[0] == weights[1]
