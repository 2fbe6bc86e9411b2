"""Training images to a network and its learning curve."""

from dataclasses import asdict

from tqdm import tqdm

from pipeline.base.digits import load_digits
from pipeline.base.files import write_json
from pipeline.base.program import as_a_command
from pipeline.base.workspace import Workspace
from pipeline.configuration.resolved import load_resolved
from pipeline.network.binary_file import save_safetensors
from pipeline.network.checkpoint import Checkpoint
from pipeline.network.training import Epoch, Training
from pipeline.settings import Model, Train, Warp


def train(model: Model, settings: Train, warp: Warp, seed: int, workspace: Workspace) -> None:
    digits = load_digits(workspace.augmented, "train")
    validation = load_digits(workspace.converted, "validation")
    training = Training(digits, validation, model, settings, seed, warp)
    checkpoint = Checkpoint(
        workspace.checkpoints, [*digits, *validation], (model, settings, warp, seed)
    )
    checkpoint.restore(training)
    if not settings.shuffle and (digits.labels[:-1] <= digits.labels[1:]).all():
        print("warning: the images are sorted by class, so train.shuffle should be true")

    done, total = training.steps_done, training.total_steps
    # disable=None shows the bar on a terminal only.
    with tqdm(initial=done, total=total, unit=" updates", leave=False, disable=None) as bar:
        while not training.reason_to_stop:
            epoch = training.run_epoch(bar.update)
            checkpoint.save_if_due(training)
            with bar.external_write_mode():
                print(_line(epoch, settings.epochs), flush=True)
    if training.reason_to_stop != "epochs":
        print(f"Stopped by train.{training.reason_to_stop}")
    if settings.patience:
        print(f"Keeping the weights of epoch {training.best_epoch}")

    save_safetensors(training.result(), workspace.network)
    write_json(workspace.metrics / "plots/learning_curve.json", list(map(asdict, training.history)))
    checkpoint.remove()


def _line(epoch: Epoch, epochs: int) -> str:
    line = f"epoch {epoch.epoch}/{epochs}  loss {epoch.train_loss:.4f}"
    if epoch.validation_accuracy is not None:
        line += f"  validation loss {epoch.validation_loss:.4f}"
        line += f"  validation accuracy {epoch.validation_accuracy:.2%}"
    return line


if __name__ == "__main__":
    with as_a_command():
        resolved = load_resolved()
        train(resolved.model, resolved.train, resolved.warp, resolved.seed, Workspace())
