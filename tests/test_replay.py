"""The tape gives the plain loop's bits, and is not used where it could not."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from pipeline.network import loop, training
from pipeline.numerics import recording, replay
from pipeline.numerics.formulas import elementwise
from pipeline.settings.schema import Model, Train

TRAIN = Train(epochs=2, learning_rate=0.02, schedule="triangle")


@pytest.fixture
def train(mnist, monkeypatch):
    """It returns the bytes of the weights, the history, and whether a tape was played."""

    def run(model, settings):
        plays, play = [], recording.Recording.play
        with monkeypatch.context() as patch:
            patch.setattr(recording.Recording, "play", lambda *a: plays.append(1) or play(*a))
            run = training.Training(mnist.take(slice(150)), None, model, settings, 0)
            run.run_epoch(), run.run_epoch()
        network = run.network()
        return [a.tobytes() for a in network.weights + network.biases], run.history, bool(plays)

    return run


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("changes", [{}, {"momentum": 0.9}, {"optimizer": "adam", "dropout": 0.2}])
@pytest.mark.parametrize("batch_size", [1, 7, 64])
@pytest.mark.parametrize("hidden", [(), (300,), (420, 170)])
def test_the_tape_gives_the_plain_loops_bits(
    train, monkeypatch, hidden, batch_size, changes, threads
):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", threads)
    problem = Model(hidden), replace(TRAIN, batch_size=batch_size, **changes)
    *taped, played = train(*problem)
    monkeypatch.setattr(replay, "record", lambda *_: None)
    assert played
    assert train(*problem) == (*taped, False)


EDITS = {
    "prints": "print('step')",
    "looks at a value": "targets = targets * float(np.max(x))",
    "counts": "count += 1; targets = targets * 0.5 if count > 9 else targets",
    "uses the step": "targets = targets * 0.5 if step.number > 9 else targets",
    "remembers": "targets, last = (targets if last == [] else last[0]), [targets]",
    "keeps a local list": "last.append(x)",
    "keeps a list": "SEEN.append(x)",
    "changes the weights": "layers[0].weights[:5] = 0",
    "clips the weights": "np.clip(layers[0].weights, -0.1, 0.1, out=layers[0].weights)",
    "adds an array": "x = x + np.ones(x.shape, np.float32)",
}


@elementwise
def halve(gradient):
    gradient *= 0.5


def edited_loop(edit, before="masks ="):
    with open(loop.__file__) as file:
        source = file.read().replace("    for x,", "    count, last = 0, []\n    for x,")
    names = {"__package__": loop.__package__, "np": np, "SEEN": [], "halve": halve}
    exec(source.replace(f"  {before}", f"  {edit}\n        {before}"), names)
    return names["learn"]


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_that_a_tape_cannot_repeat_runs_as_written(train, monkeypatch, edit):
    monkeypatch.setattr(training, "learn", edited_loop(edit))
    assert not train(Model((20,)), replace(TRAIN, batch_size=5))[-1]


HALVINGS = "g *= 0.5", "g[...] = g / 2", "np.multiply(g, 0.5, out=g)", "halve(g)"


@pytest.mark.parametrize("momentum", [0, 0.9])
@pytest.mark.parametrize("batch_size", [1, 64])
@pytest.mark.parametrize("edit", HALVINGS)
def test_halving_each_gradient_in_place_is_halving_the_rate(
    train, monkeypatch, edit, batch_size, momentum
):
    model, settings = Model((20,)), replace(TRAIN, batch_size=batch_size, momentum=momentum)
    expected = train(model, replace(settings, learning_rate=settings.learning_rate / 2))[0]
    edit = f"for g in (g for pair in gradients for g in pair): {edit}"
    monkeypatch.setattr(training, "learn", edited_loop(edit, before="optimiser.step"))
    for found, wanted in zip(train(model, settings)[0], expected, strict=True):
        np.testing.assert_allclose(
            np.frombuffer(found, "f4"), np.frombuffer(wanted, "f4"), atol=1e-5
        )


def test_a_look_at_a_gradient_changes_no_bit(train, monkeypatch):
    expected = train(Model((20,)), TRAIN)[0]
    monkeypatch.setattr(training, "learn", edited_loop("repr(gradients)", before="optimiser.step"))
    assert train(Model((20,)), TRAIN)[0] == expected


def test_a_print_inside_a_formula_shows_the_values_each_time(capsys):
    @elementwise
    def doubled(x):
        print("x is", x)
        return 2 * x

    with pytest.warns(UserWarning, match="print or breakpoint"):
        results = [doubled(np.float32([n])).item() for n in (1, 2)]
    assert results == [2, 4]
    assert capsys.readouterr().out == "x is [1.]\nx is [2.]\n"


def test_the_blank_pixel_is_not_factored_out_of_inputs_that_an_edit_changes(train, monkeypatch):
    monkeypatch.setattr(training, "learn", edited_loop("x = x * 2"))
    problem = Model((20,), input_range=(0.01, 1)), TRAIN
    *taped, played = train(*problem)
    monkeypatch.setattr(replay, "record", lambda *_: None)
    assert played
    assert train(*problem) == (*taped, False)


@pytest.mark.parametrize(("blank", "stops"), [(0, 60), (0.01, 0)])
def test_a_debugger_sees_each_step_and_changes_no_bit(train, blank, stops):
    problem, seen = (Model((20,), input_range=(blank, 1)), replace(TRAIN, batch_size=5)), []
    expected, usual = train(*problem)[:2], sys.gettrace()
    sys.settrace(lambda frame, *_: seen.append(frame.f_code.co_name))
    try:
        assert train(*problem)[:2] == expected
    finally:
        sys.settrace(usual)
    assert seen.count("backward") == stops
