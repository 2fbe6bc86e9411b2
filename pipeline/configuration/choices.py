"""The settings whose choices are the entries of a table in network/ or training/."""

from pipeline.base.errors import UserError
from pipeline.network.activations import ACTIVATIONS
from pipeline.network.layers import layer_from
from pipeline.network.losses import LOSSES
from pipeline.settings.schema import Settings
from pipeline.training.initial import picture_layers
from pipeline.training.optimisers import OPTIMISERS
from pipeline.training.schedule import SCHEDULES


def check_choices(settings: Settings) -> None:
    for key, name, table in [
        ("model.activation", settings.model.activation, list(ACTIVATIONS)),
        ("train.loss", settings.train.loss, list(LOSSES)),
        ("train.optimizer", settings.train.optimizer, list(OPTIMISERS)),
        ("train.schedule", settings.train.schedule, list(SCHEDULES)),
    ]:
        if name not in table:
            raise UserError(f"{key} must be one of {', '.join(table)}, not {name[:80]!r}")
    try:
        for entry in settings.model.hidden:
            if isinstance(entry, dict):
                layer_from(entry)
    except UserError as error:
        raise UserError(f"model.hidden: {error}") from None
    try:
        picture_layers(settings.model)
    except UserError as error:
        raise UserError(f"model.convolutions: {error}") from None
