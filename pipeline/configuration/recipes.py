"""A recipe whatever params.yaml says, and without Hydra: for the API and the studies."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from pipeline.base.errors import UserError
from pipeline.settings.checking import all_keys, checked_settings, plain_values, unknown_key
from pipeline.settings.schema import Settings

PACKAGE = Path(__file__).parents[1]
# A wheel carries the project's other files inside the package; see hatch_build.py.
PROJECT_FILES = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent


def recipe_settings(recipe: str, changes: Mapping[str, Any]) -> Settings:
    """`changes` has dotted keys, such as `train.epochs`."""
    config = OmegaConf.merge(plain_values(), *_layers(recipe))
    values: Any = OmegaConf.to_container(config, resolve=True)
    for key, value in changes.items():
        if key == "recipe" or key not in all_keys():
            raise unknown_key(key)
        section, _, name = key.rpartition(".")
        (values[section] if section else values)[name] = value
    return checked_settings({"recipe": recipe, **values})


def unknown_recipe(name: str, project: Path) -> UserError:
    names = ", ".join(sorted(path.stem for path in (project / "conf/recipe").glob("*.yaml")))
    return UserError(f"recipe must be one of {names}, not {name}")


def _layers(recipe: str) -> list[Any]:
    """The recipes that this one builds on, and then itself."""
    path = PROJECT_FILES / f"conf/recipe/{recipe}.yaml"
    if not path.is_file():
        raise unknown_recipe(recipe, PROJECT_FILES)
    own: Any = OmegaConf.load(path)
    bases = [name for name in own.pop("defaults", []) if name != "_self_"]
    return [layer for name in bases for layer in _layers(name)] + [own]
