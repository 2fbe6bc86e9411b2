"""The one composer, Hydra's. Later wins: the schema, conf/, params.yaml, the command line."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.utils import setup_globals
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from pipeline.base.errors import UserError
from pipeline.configuration.explaining import explained_errors
from pipeline.configuration.params import Params, read_params
from pipeline.network.activations import ACTIVATIONS
from pipeline.network.layers import layer_from
from pipeline.network.losses import LOSSES
from pipeline.settings.checking import checked_settings, plain_values
from pipeline.settings.schema import Settings
from pipeline.training.initial import picture_layers
from pipeline.training.optimisers import OPTIMISERS
from pipeline.training.schedule import SCHEDULES

PRIMARY_CONFIG = "params"


class Composed(NamedTuple):
    config: DictConfig  # without Hydra's own section, as a job gets it
    recipe: str


def composed_settings(project: Path, overrides: Sequence[str] = ()) -> Settings:
    with explained_errors(project):
        return settings_from(compose(project, read_params(project), overrides))


def settings_from(composed: Composed) -> Settings:
    """Whatever Hydra composes, for any front door, becomes `Settings` here."""
    values: Any = OmegaConf.to_container(composed.config, resolve=True)
    settings = checked_settings(values | {"recipe": composed.recipe})
    check_choices(settings)
    return settings


def compose(project: Path, params: Params, overrides: Sequence[str] = ()) -> Composed:
    """Do as `hydra.compose` does, but leave Hydra's global state to any app of the user's."""
    if not OmegaConf.has_resolver("hydra"):
        setup_globals()  # Hydra's ${now:...} and the like
    loader = ConfigLoaderImpl(create_config_search_path(str(project.absolute() / "conf")))
    # The last source reads the global ConfigStore. Give it one that holds only what we need.
    source: Any = loader.get_sources()[-1]
    source.store = copy(ConfigStore.instance())
    source.store.repo = {"hydra": source.store.repo["hydra"]}
    register(params, source.store)
    config = loader.load_configuration(PRIMARY_CONFIG, list(overrides), RunMode.RUN)
    with open_dict(config):
        hydra = config.pop("hydra")
    return with_its_recipe(config, hydra)


def register(params: Params, store: ConfigStore) -> None:
    """Make `params` the config that Hydra starts from."""
    defaults = ["settings", "config", {"recipe": params.recipe}, "_self_"]
    store.store("settings", plain_values())
    store.store(PRIMARY_CONFIG, {"defaults": defaults, **params.edits})


def with_its_recipe(config: DictConfig, hydra: Any) -> Composed:
    recipe = hydra.runtime.choices.get("recipe")
    if not isinstance(recipe, str):
        raise UserError("recipe must name one file in conf/recipe")
    if OmegaConf.is_dict(config.get("recipe")):  # where Hydra puts a recipe that names no package
        raise UserError(
            f"conf/recipe/{recipe}.yaml must start with the line `# @package _global_`, "
            "with no comment or byte-order mark before it"
        )
    return Composed(config, recipe)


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
