"""params.yaml: a recipe, and the user's edits to it."""

from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from pipeline.base.errors import UserError
from pipeline.settings.checking import all_keys, unknown_key


class Params(NamedTuple):
    recipe: str
    edits: dict[str, Any]  # nested, and without the nulls, which mean "the recipe's value"


def read_params(project: Path) -> Params:
    path = project / "params.yaml"
    if not path.exists():
        raise UserError("there is no params.yaml here; run this in the project's folder")
    values = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(values, dict):
        raise UserError("params.yaml must hold `key: value` lines")
    edits = _without_nulls(values)
    return Params(str(edits.pop("recipe", "default")), edits)


def _without_nulls(values: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    kept = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        if isinstance(value, dict):
            kept[name] = _without_nulls(value, f"{key}.")
        elif value is not None:
            kept[name] = value
        elif not any(f"{known}.".startswith(f"{key}.") for known in all_keys()):
            raise unknown_key(key)
    return kept
