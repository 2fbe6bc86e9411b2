"""A recipe with changes made from Python, whatever params.yaml says: for the API and studies."""

import logging  # noqa: F401  (see the lock below)
import os
import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.base.errors import UserError
from pipeline.settings.checking import all_keys, flattened, unknown_key
from pipeline.settings.schema import Settings

PACKAGE = Path(__file__).parents[1]
# A wheel carries the project's other files inside the package; see hatch_build.py.
PROJECT_FILES = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent

# Hydra is not thread-safe. A fork waits for the lock too, or the child would inherit half-done
# imports. Hydra logs, so the fork must take this lock before logging's: hence the import above.
_composing = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_composing.acquire,
        after_in_parent=_composing.release,
        after_in_child=_composing.release,
    )


def recipe_settings(recipe: str, changes: Mapping[str, Any]) -> Settings:
    """`changes` is nested, or has dotted keys such as `train.epochs`."""
    if not isinstance(changes, Mapping):
        raise UserError('settings must be a dict, such as {"train.epochs": 3}')
    with _composing:
        # Late, so that a program that only predicts never imports Hydra.
        from omegaconf import OmegaConf

        from pipeline.configuration.composing import compose, settings_from
        from pipeline.configuration.explaining import explained_errors
        from pipeline.configuration.params import Params

        with explained_errors(PROJECT_FILES):
            composed = compose(PROJECT_FILES, Params(str(recipe), {}))
            for key, value in flattened(changes).items():
                if key == "recipe":
                    raise UserError("the recipe is not one of the settings; pass it as recipe=")
                if key not in all_keys():
                    raise unknown_key(key)
                OmegaConf.update(composed.config, key, _as_in_yaml(value), merge=False)
            return settings_from(composed)


def _as_in_yaml(value: Any) -> Any:
    if hasattr(value, "tolist"):  # a NumPy scalar or array
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        # Escaped, because OmegaConf would take ${ for a reference to another setting.
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", os.fspath(value))
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [_as_in_yaml(item) for item in value]
    return value
