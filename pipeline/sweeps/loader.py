"""Composes a sweep's recipes once. Hydra would do it twice a job, for longer than a job trains.

This builds on Hydra's internals, which is why pyproject.toml caps Hydra's version.
"""

from copy import deepcopy

from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from pipeline.settings.checking import all_keys

_PLAIN_KEYS = set(all_keys()) - {"recipe"}


class SweepLoader(ConfigLoaderImpl):
    def __init__(self, config_search_path: ConfigSearchPath) -> None:
        super().__init__(config_search_path)
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def load_sweep_config(
        self, master_config: DictConfig, sweep_overrides: list[str]
    ) -> DictConfig:
        parsed = OverridesParser.create().parse_overrides(sweep_overrides)
        values = [override for override in parsed if override.key_or_group in _PLAIN_KEYS]
        others = tuple(str(override.input_line) for override in parsed if override not in values)
        if others not in self._composed:
            self._composed[others] = super().load_sweep_config(master_config, list(others))
        config = deepcopy(self._composed[others])
        self._apply_overrides_to_config(values, config)
        config.hydra.overrides.task = sweep_overrides
        job = config.hydra.job
        job.override_dirname = get_overrides_dirname(parsed, **job.config.override_dirname)
        return config
