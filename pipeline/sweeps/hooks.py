"""What happens before and after a sweep. conf/config.yaml names the class to Hydra."""

import shutil
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from pipeline.base.errors import UserError
from pipeline.sweeps.outcomes import load_outcomes, shared_folder
from pipeline.sweeps.summary import summarise

# Hydra's own `on_multirun_end` is skipped after Ctrl-C or the loss of a worker.
when_done = ExitStack()


class SweepHooks(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        sweep, launcher = Path(config.hydra.sweep.dir), config.hydra.launcher
        shutil.rmtree(shared_folder(sweep), ignore_errors=True)  # a killed sweep may have left it
        when_done.push(partial(_finish, sweep, "submitit" in launcher._target_))
        if launcher._target_.endswith(".RayLauncher"):
            from pipeline.sweeps.ray_cluster import start_unless_given

            start_unless_given(launcher.ray.init)


def _finish(sweep: Path, jobs_outlive_us: bool, _: object, stop: object, __: object) -> None:
    """`stop` is the exception that cut the sweep short, if one did."""
    outcomes = load_outcomes(shared_folder(sweep))
    if not (stop and jobs_outlive_us):
        shutil.rmtree(shared_folder(sweep), ignore_errors=True)
    if outcomes:
        print(f"\n{summarise(outcomes, sweep / 'summary.csv')}", flush=True)
    failures = [outcome for outcome in outcomes if outcome.error]
    for outcome in failures:
        job = f"job {outcome.number}: {' '.join(outcome.overrides)}"
        print(f"{outcome.error} ({job})", file=sys.stderr)
    if isinstance(stop, Exception) and not isinstance(stop, HydraException):
        raise UserError(f"the sweep stopped: {stop!r:.300}") from stop
    if failures and not stop:
        sys.exit(1)
