"""A sweep in which Optuna chooses the values."""

from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from pipeline.base.errors import UserError
from pipeline.configuration.composing import compose
from pipeline.configuration.params import read_params

NO_VALIDATION = (
    "a search maximises validation accuracy, and there is no validation set; "
    "add data.validation_fraction=0.1"
)


def is_a_search(hydra: Any) -> bool:
    return bool(hydra.sweeper._target_.endswith(".OptunaSweeper"))


def draw_new_trials(sweeper: DictConfig) -> None:
    """A stored study keeps no state of its sampler, whose seed would draw the same trials again."""
    if not sweeper.storage or sweeper.sampler.get("seed") is None:
        return
    import optuna
    from hydra.utils import instantiate

    is_described = OmegaConf.is_dict(sweeper.storage)
    storage = instantiate(sweeper.storage) if is_described else sweeper.storage
    for study in optuna.get_all_study_summaries(storage):
        if study.study_name == sweeper.study_name:
            sweeper.sampler.seed += study.n_trials


def require_validation(config: DictConfig) -> None:
    typed: Any = OmegaConf.to_container(config.hydra.overrides.task)
    from_conf = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
    for overrides in _ways_to_split(from_conf + typed):
        trial = compose(Path(), read_params(Path()), overrides)
        if not OmegaConf.select(trial.config, "data.validation_fraction"):
            raise UserError(NO_VALIDATION)


def _ways_to_split(overrides: list[str]) -> list[tuple[str, ...]]:
    """Return overrides for each recipe and validation fraction that the search could choose."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    choices = []
    for override in parser.parse_overrides(overrides):
        key = override.get_key_element()
        if not override.is_sweep_override():
            choices.append([str(override.input_line)])
        elif override.key_or_group in ("recipe", "data.validation_fraction"):
            interval: Any = override.value()
            discrete = override.is_discrete_sweep()
            values = override.sweep_string_iterator() if discrete else [interval.start]
            choices.append([f"{key}={value}" for value in values])
    return list(product(*choices))
