from dataclasses import replace

import pytest

from pipeline.base.digits import save_digits
from pipeline.base.preparation import Preparation, save_preparation
from pipeline.base.workspace import Workspace
from pipeline.settings.schema import Model, Settings, Train, Warp
from pipeline.stages.train import train
from pipeline.training import checkpoint
from pipeline.training.training import Training

MODEL, WARP = Model((20,), "leaky_relu", input_range=(0.01, 1)), Warp(rotation=10)
TRAIN = Train(epochs=6, batch_size=32, momentum=0.9, schedule="triangle", patience=4)


@pytest.fixture
def workspace(tmp_path, mnist, monkeypatch):
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoint, "_TRAINING_TIME_PER_SAVING_TIME", 0)
    workspace = Workspace(tmp_path, tmp_path, tmp_path / "checkpoints")
    save_digits(mnist.take(slice(300)), workspace.augmented, "train")
    save_digits(mnist.take(slice(300, 400)), workspace.converted, "validation")
    save_preparation(Preparation(28), workspace.converted)
    return workspace


def finish(workspace, settings=TRAIN, seed=0):
    train(Settings(seed=seed, warp=WARP, model=MODEL, train=settings), workspace)
    curve = workspace.metrics / "plots/learning_curve.json"
    return workspace.network.read_bytes(), curve.read_bytes()


def interrupt(workspace, settings=TRAIN, after=3):
    run_epoch = Training.run_epoch

    def until_interrupted(self, *arguments):
        if len(self.history) == after:
            raise KeyboardInterrupt
        return run_epoch(self, *arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "run_epoch", until_interrupted)
        finish(workspace, settings)
    [path] = workspace.checkpoints.iterdir()
    return path


@pytest.mark.parametrize("after", [1, 5])
@pytest.mark.parametrize("batch_size", [4, 32])
@pytest.mark.parametrize(
    "changes",
    [{}, {"momentum": 0.0}, {"optimizer": "adam", "dropout": 0.2, "learning_rate": 0.003}],
)
def test_resumed_equals_uninterrupted(workspace, capsys, batch_size, after, changes):
    settings = replace(TRAIN, batch_size=batch_size, **{"learning_rate": 0.03} | changes)
    expected = finish(workspace, settings)
    interrupt(workspace, settings, after)
    assert finish(workspace, settings) == expected
    assert f"Resuming after epoch {after}" in capsys.readouterr().out
    assert not list(workspace.checkpoints.iterdir())


@pytest.mark.parametrize("convolutions", [(), (8, 9)])
def test_batch_norm_and_convolutions_resume(workspace, capsys, monkeypatch, convolutions):
    model = replace(MODEL, batch_norm=True, convolutions=convolutions)
    monkeypatch.setitem(globals(), "MODEL", model)
    expected = finish(workspace)
    interrupt(workspace)
    assert finish(workspace) == expected
    assert b"variance.0" in expected[0]
    assert "Resuming" in capsys.readouterr().out


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-9] + b"x" + b[-8:], lambda b: b""]
)
def test_a_damaged_checkpoint_is_not_used(workspace, capsys, damage):
    expected = finish(workspace)
    path = interrupt(workspace)
    path.write_bytes(damage(path.read_bytes()))
    assert finish(workspace) == expected
    assert "damaged" in capsys.readouterr().out


@pytest.mark.parametrize("change", ["seed", "settings", "data", "code"])
def test_another_runs_checkpoint_is_left_alone(workspace, mnist, capsys, monkeypatch, change):
    path = interrupt(workspace)
    if change == "data":
        save_digits(mnist.take(slice(1, 301)), workspace.augmented, "train")
    if change == "code":
        monkeypatch.setattr(checkpoint, "source_digest", lambda *_: "edited")
    settings = replace(TRAIN, momentum=0.8) if change == "settings" else TRAIN
    finish(workspace, settings, seed=int(change == "seed"))
    assert "Resuming" not in capsys.readouterr().out
    assert list(workspace.checkpoints.iterdir()) == [path]


def test_sorted_data_without_shuffling_gets_a_warning(workspace, mnist, capsys):
    in_order = replace(TRAIN, shuffle=False, learning_rate=0.01)
    finish(workspace, in_order)
    assert "sorted by class" not in capsys.readouterr().out
    save_digits(mnist.take(mnist.labels[:300].argsort()), workspace.augmented, "train")
    finish(workspace, in_order)
    assert "sorted by class" in capsys.readouterr().out


def test_training_outlives_a_checkpoint_that_cannot_be_written(workspace, capsys):
    expected = finish(workspace)
    workspace.checkpoints.rmdir()
    workspace.checkpoints.touch()
    assert finish(workspace) == expected
    assert "warning" in capsys.readouterr().err
