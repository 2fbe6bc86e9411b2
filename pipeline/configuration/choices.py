"""The settings whose choices are the entries of a table in network/."""

from pipeline.base.errors import UserError
from pipeline.network.activations import ACTIVATIONS
from pipeline.network.optimisers import OPTIMISERS
from pipeline.settings.schema import Settings


def check_choices(settings: Settings) -> None:
    for key, name, table in [
        ("model.activation", settings.model.activation, list(ACTIVATIONS)),
        ("train.optimizer", settings.train.optimizer, list(OPTIMISERS)),
    ]:
        if name not in table:
            raise UserError(f"{key} must be one of {', '.join(table)}, not {name[:80]!r}")
