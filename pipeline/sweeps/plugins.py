"""Our defaults for Hydra's launchers and sweepers."""

import logging

from omegaconf import DictConfig, OmegaConf

# Each key under `hydra`, with the plugin's default and ours. conf/ cannot hold these,
# because a key exists only when its plugin is chosen.
_DEFAULTS = {
    # A Slurm job that reaches its time limit is requeued, and resumes from its checkpoint.
    "launcher.max_num_timeout": (0, 24),
    "launcher.signal_delay_s": (120, 20),  # its warning; it needs only a moment to leave
    # Optuna maximises the validation accuracy, and draws the same trials each time.
    "sweeper.direction": ("minimize", "maximize"),
    "sweeper.sampler.seed": (None, 0),
}


def apply_our_defaults(hydra: DictConfig) -> None:
    typed = [override.partition("=")[0].lstrip("+") for override in hydra.overrides.hydra]
    for key, (theirs, ours) in _DEFAULTS.items():
        value = OmegaConf.select(hydra, key, default="absent")
        if getattr(value, "name", value) == theirs and f"hydra.{key}" not in typed:  # enums too
            OmegaConf.update(hydra, key, ours)
    logging.getLogger("alembic").setLevel(logging.WARNING)  # it chatters when Optuna imports it
