"""One Hydra job. A launcher may run it in another process, or on another machine."""

import os
import traceback
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from pipeline.base.errors import FAILURES, one_line
from pipeline.configuration.composing import explained_errors, settings_from
from pipeline.sweeps.outcomes import Outcome, shared_folder
from pipeline.terminal.program import as_a_command, collect_garbage_rarely


def run_job(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    # Ray states a job's share of the cores in this way only.
    if threads := os.environ.get("OMP_NUM_THREADS"):
        os.environ.setdefault("NUMBA_NUM_THREADS", threads)
    with chdir(hydra.runtime.cwd):
        results = Path(os.path.relpath(hydra.runtime.output_dir))
        if hydra.mode == RunMode.MULTIRUN:
            _run_in_sweep(config, results)
        else:
            with as_a_command(), TemporaryDirectory(prefix="digit-pipeline-") as scratch:
                _run(config, results, Path(scratch))
                print(f"Results are in {results}")


def _run_in_sweep(config: DictConfig, results: Path) -> None:
    collect_garbage_rarely()  # this may be a worker's process
    hydra = HydraConfig.get()
    shared = shared_folder(Path(hydra.sweep.dir))
    outcome = Outcome(hydra.job.num, list(hydra.overrides.task))
    outcome.save(shared)  # so that a job that is killed is still counted
    try:
        with (results / "log.txt").open("w", 1, "utf-8") as log, redirect_stdout(log):
            _run(config, results, shared)
        outcome = outcome.succeeded(results)
    except FAILURES as error:
        outcome = outcome.failed(one_line(error))
    except Exception as error:  # a fault in this program must not cost the other jobs either
        (results / "traceback.txt").write_text(traceback.format_exc(), "utf-8")
        outcome = outcome.failed(f"{one_line(error)}; see {results / 'traceback.txt'}")
    outcome.save(shared)
    print(f"Job {outcome.number} {'failed' if outcome.error else 'is done'}: {results}", flush=True)


def _run(config: DictConfig, results: Path, shared: Path) -> None:
    with explained_errors(Path()):
        settings = settings_from(config, HydraConfig.get().runtime.choices.get("recipe"))
    # Late, so that --help is quick and Numba starts with the right number of threads.
    from pipeline.sweeps.sharing import run_on_shared_data

    run_on_shared_data(settings, results, shared)
