"""Training images to a network and its learning curve."""

from dataclasses import asdict

from pipeline.base.digits import load_digits
from pipeline.base.files import write_json
from pipeline.base.origin import (
    hash_of_file,
    hash_of_json,
    hashes_of_code,
    load_origin,
    save_origin,
)
from pipeline.base.preparation import load_preparation
from pipeline.base.workspace import Workspace
from pipeline.network.weights.storage import save_safetensors
from pipeline.settings.resolved import load_resolved
from pipeline.settings.schema import Settings
from pipeline.terminal.program import as_a_command
from pipeline.training import steps
from pipeline.training.checkpoint import Checkpoint

_SETTINGS = "recipe", "seed", "warp", "model", "train"  # as in dvc.yaml
# What reads the data shows in the data's hashes, so it needs none of its own.
CODE = "base", "images", "network", "numerics", "training", "stages/train.py"


def train(settings: Settings, workspace: Workspace) -> None:
    digits = load_digits(workspace.augmented, "train")
    validation = load_digits(workspace.converted, "validation")
    preparation = load_preparation(workspace.converted)
    code = hashes_of_code(*CODE)  # now, since it may be edited while the network trains
    sections = settings.model, settings.train, settings.warp, settings.seed
    checkpoint = Checkpoint(workspace.checkpoints, [*digits, *validation], sections)
    network, history = steps.train(digits, validation, preparation, settings, checkpoint=checkpoint)
    save_safetensors(network, workspace.network)
    curve = list(map(asdict, history))
    write_json(workspace.metrics / "plots/learning_curve.json", curve)
    origin = {
        "settings": {name: value for name, value in asdict(settings).items() if name in _SETTINGS},
        "data": {
            "augmented": digits.sha256(),
            "validation": validation.sha256(),
            "preparation": hash_of_json(asdict(preparation)),
        },
        "code": code,
        "weights": hash_of_file(workspace.network),
        "learning_curve": hash_of_json(curve),
    }
    save_origin(workspace.models, load_origin(workspace.augmented), origin)
    checkpoint.remove()


if __name__ == "__main__":
    with as_a_command():
        train(load_resolved(), Workspace())
