"""Which of a run's values came from its recipe, from params.yaml and from the command line."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from pipeline.configuration.composing import Composed, compose
from pipeline.configuration.params import Params
from pipeline.settings.checking import flattened
from pipeline.settings.schema import Data

# Every params.yaml says where the data is. That is news only if the recipe says so too.
_PLACES = ("data.path", Data.path), ("data.own", Data.own)


class Sources:
    """Each attribute has dotted keys, and values as written: `${...}` is not yet resolved."""

    def __init__(self, project: Path, edits: dict[str, Any], composed: Composed) -> None:
        self.recipe_name = composed.recipe
        self.recipe = _recipe_alone(project.absolute(), composed.recipe)
        self.params = flattened(edits)
        self.final = _as_written(composed)

    def overridden(self) -> list[str]:
        """Return the keys for which the run has the value in params.yaml, and not the recipe's."""
        return [
            key
            for key, value in self.params.items()
            if value == self.final.get(key) != self.recipe.get(key)
            and (key, self.recipe.get(key)) not in _PLACES
        ]

    def from_command_line(self) -> list[str]:
        """Return the keys for which the run has another value than params.yaml and conf/ give."""
        return [
            key
            for key, value in (self.recipe | self.params).items()
            if value != self.final.get(key)
        ]

    def line(self) -> str:
        changes = ", ".join(
            f"{key} ({_shown(self.recipe.get(key))} -> {_shown(self.params[key])})"
            for key in self.overridden()
        )
        return f"Recipe {self.recipe_name}: params.yaml overrides {changes or 'none of its values'}"


@cache  # for a sweep, which asks in every job
def _recipe_alone(project: Path, recipe: str) -> dict[str, Any]:
    return _as_written(compose(project, Params(recipe, {})))


def _as_written(composed: Composed) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(composed.config)
    return flattened(values)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace('"', "")
