"""What happens before and after a sweep. conf/config.yaml names the class to Hydra."""

import shutil
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from pipeline.sweeps.outcomes import load_outcomes, shared_folder
from pipeline.sweeps.summary import summarise

# Hydra's own `on_multirun_end` is skipped after Ctrl-C or the loss of a worker.
when_done = ExitStack()


class SweepHooks(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        sweep, launcher = Path(config.hydra.sweep.dir), config.hydra.launcher
        shutil.rmtree(
            shared_folder(sweep), ignore_errors=True
        )  # a killed sweep's data may be stale
        when_done.push(partial(_finish, sweep, "submitit" in launcher._target_))
        if launcher._target_.endswith(".RayLauncher"):
            from pipeline.sweeps.ray_cluster import start_unless_given

            start_unless_given(launcher.ray.init)


def _finish(sweep: Path, jobs_outlive_us: bool, interruption: object, *_: object) -> None:
    outcomes = load_outcomes(shared_folder(sweep))
    if not (interruption and jobs_outlive_us):
        shutil.rmtree(shared_folder(sweep), ignore_errors=True)
    if outcomes:
        print(f"\n{summarise(outcomes, sweep / 'summary.csv')}", flush=True)
    failures = [outcome for outcome in outcomes if outcome.error]
    for outcome in failures:
        job = f"job {outcome.number}: {' '.join(outcome.overrides)}"
        print(f"{outcome.error} ({job})", file=sys.stderr)
    if failures and not interruption:
        sys.exit(1)
