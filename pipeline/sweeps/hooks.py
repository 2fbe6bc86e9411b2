"""What happens before and after a run or a sweep. conf/config.yaml names the class to Hydra."""

import logging
import shutil
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from pipeline.base.errors import UserError
from pipeline.configuration.explaining import explained_errors
from pipeline.sweeps.outcomes import load_outcomes, shared_folder
from pipeline.sweeps.overrides import relative
from pipeline.sweeps.search import draw_new_trials, is_a_search, require_validation
from pipeline.terminal.program import as_a_command

# Hydra's own `on_multirun_end` is skipped after Ctrl-C or the loss of a worker.
# This runs in any case, and back in the folder where the user typed the command.
when_done = ExitStack()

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


class SweepHooks(Callback):
    def on_run_end(self, config: DictConfig, **details: Any) -> None:
        job: JobReturn = details["job_return"]
        if job.status == JobStatus.COMPLETED:
            results = config.hydra.runtime.output_dir
            when_done.callback(lambda: print(f"Results are in {relative(results)}"))

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        sweep, launcher = Path(config.hydra.sweep.dir).absolute(), config.hydra.launcher
        apply_our_defaults(config.hydra)
        if is_a_search(config.hydra):
            with as_a_command(), explained_errors(Path()):  # Hydra would make an error a warning
                require_validation(config)
                draw_new_trials(config.hydra.sweeper)
        shutil.rmtree(shared_folder(sweep), ignore_errors=True)  # a killed sweep may have left it
        when_done.push(partial(_finish, sweep, config.hydra))
        if launcher._target_.endswith(".RayLauncher"):
            from pipeline.sweeps.ray_cluster import start_unless_given

            start_unless_given(launcher.ray.init)


def _finish(sweep: Path, hydra: DictConfig, _: object, stop: object, __: object) -> None:
    """`stop` is the exception that cut the sweep short, if one did."""
    from pipeline.sweeps.summary import summarise  # a single run has no need of it

    outcomes = load_outcomes(shared_folder(sweep))
    jobs_outlive_us = "submitit" in hydra.launcher._target_
    if not (stop and jobs_outlive_us):
        shutil.rmtree(shared_folder(sweep), ignore_errors=True)
    failures = [outcome for outcome in outcomes if outcome.error]
    for outcome in failures:
        job = f"job {outcome.number}: {' '.join(outcome.overrides)}"
        print(f"{outcome.error} ({job})", file=sys.stderr)
    if outcomes:
        print(f"\n{summarise(outcomes, sweep / 'summary.csv', Path(hydra.runtime.cwd))}")
    if isinstance(stop, Exception) and not isinstance(stop, HydraException):
        raise UserError(f"the sweep stopped: {stop!r:.300}") from stop
    if is_a_search(hydra) and len(failures) < len(outcomes):
        failures = [outcome for outcome in failures if not outcome.refused]  # part of searching
    if failures and not stop:
        sys.exit(1)


def apply_our_defaults(hydra: DictConfig) -> None:
    typed = [override.partition("=")[0].lstrip("+") for override in hydra.overrides.hydra]
    for key, (theirs, ours) in _DEFAULTS.items():
        value = OmegaConf.select(hydra, key, default="absent")
        if getattr(value, "name", value) == theirs and f"hydra.{key}" not in typed:  # enums too
            OmegaConf.update(hydra, key, ours)
    logging.getLogger("alembic").setLevel(logging.WARNING)  # it chatters when Optuna imports it
