"""Hydra's part. Later wins: the defaults in `settings.py`, conf/, params.yaml, the command line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pipeline.base.errors import UserError
from pipeline.configuration.recipes import unknown_recipe
from pipeline.settings.checking import all_keys, checked_settings, plain_values, unknown_key
from pipeline.settings.schema import Settings

PRIMARY_CONFIG = "params"


def composed_settings(project: Path, overrides: Sequence[str] = ()) -> Settings:
    with explained_errors(project):
        register_params(project)
        with initialize_config_dir(str(project.absolute() / "conf"), version_base="1.3"):
            config = compose(PRIMARY_CONFIG, list(overrides), return_hydra_config=True)
        return settings_from(config, config.hydra.runtime.choices.get("recipe"))


def register_params(project: Path) -> None:
    """Make params.yaml, less its nulls, the config that Hydra starts from."""
    path = project / "params.yaml"
    if not path.exists():
        raise UserError("there is no params.yaml here; run this in the project's folder")
    params = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(params, dict):
        raise UserError("params.yaml must hold `key: value` lines")
    edits = _without_nulls(params)
    recipe = str(edits.pop("recipe", "default"))
    store = ConfigStore.instance()
    store.store("settings", plain_values())
    store.store(
        PRIMARY_CONFIG, {"defaults": ["settings", "config", {"recipe": recipe}, "_self_"], **edits}
    )


def settings_from(config: DictConfig, recipe: object) -> Settings:
    if not isinstance(recipe, str):
        raise UserError("recipe must name one file in conf/recipe")
    sections = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values: Any = OmegaConf.to_container(sections, resolve=True, throw_on_missing=True)
    return checked_settings({"recipe": recipe, **values})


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


@contextmanager
def explained_errors(project: Path) -> Iterator[None]:
    """Hydra's messages run to many lines, and advise a `+` that would hide a misspelt key."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{Path(mark.name).name}, line {mark.line + 1}" if mark else "a YAML file"
        raise UserError(f"{place}: {error.problem}") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise UserError(
            f"params.yaml and the files in conf/ must be UTF-8 text: {error}"
        ) from error
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key or 'settings'}: {str(error).splitlines()[0]}") from error
    except HydraException as error:
        message = (str(error) or str(error.__cause__)).strip().splitlines()[0]
        missing = re.search(r"Could not find 'recipe/(.*)'", message)
        if isinstance(error, MissingConfigException) and missing:
            raise unknown_recipe(missing[1], project) from error
        if launcher := re.search(
            r"find 'hydra/launcher/(joblib|ray|submitit)(_local|_slurm)?'", message
        ):
            raise UserError(f"that launcher needs: pip install -e '.[{launcher[1]}]'") from error
        if key := re.match(r"Could not override '(.*?)'", message):
            raise unknown_key(key[1]) from error
        if message.startswith("Ambiguous value"):
            message += "; put a list in [brackets], or add -m for a sweep"
        if override := getattr(error, "override", None):
            message = f"cannot read the override {override}: {message}"
        raise UserError(message) from error
