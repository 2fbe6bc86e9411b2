"""One Hydra job. A launcher may run it in another process, or on another machine."""

import json
import os
import traceback
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from pipeline.base.errors import FAILURES, UserError, one_line
from pipeline.base.origin import load_origin
from pipeline.base.workspace import Workspace
from pipeline.configuration.composing import PRIMARY_CONFIG, settings_from, with_its_recipe
from pipeline.configuration.explaining import explained_errors
from pipeline.configuration.provenance import Sources
from pipeline.settings.schema import Settings
from pipeline.stages.configure import configure
from pipeline.sweeps.outcomes import Outcome, shared_folder
from pipeline.sweeps.overrides import edits_to_repeat, relative
from pipeline.sweeps.search import NO_VALIDATION, is_a_search
from pipeline.terminal.program import as_a_command, collect_garbage_rarely

_OUT_OF_TIME = (
    "error: it reached its time limit too often; raise hydra.launcher.timeout_min, "
    "and it will resume from its checkpoint"
)


def run_job(config: DictConfig) -> float | None:
    """In a sweep, return the validation accuracy, for a search to maximise."""
    hydra = HydraConfig.get()
    # Ray states a job's share of the cores in this way only.
    if threads := os.environ.get("OMP_NUM_THREADS"):
        os.environ.setdefault("NUMBA_NUM_THREADS", threads)
    with chdir(hydra.runtime.cwd):
        results = Path(relative(hydra.runtime.output_dir))
        if hydra.mode == RunMode.MULTIRUN:
            # A failed trial scores 0, which steers a search away from it.
            return _run_in_sweep(config, results).scores.get("validation_accuracy", 0.0)
        _run_alone(config, results)
        return None


def _run_alone(config: DictConfig, results: Path) -> None:
    with as_a_command(), TemporaryDirectory(prefix="digit-pipeline-") as scratch:
        settings, sources = _settings_and_sources(config)
        workspace = Workspace(results, Path(scratch))
        configure(settings, workspace)
        print(sources.line())
        # Late, so that --help is quick and Numba starts with the right number of threads.
        from pipeline.stages.everything import run_stages

        run_stages(settings, workspace)


def _run_in_sweep(config: DictConfig, results: Path) -> Outcome:
    collect_garbage_rarely()  # this may be a worker's process
    hydra = HydraConfig.get()
    sweep = Path(hydra.sweep.dir)
    shared = shared_folder(sweep)
    overrides: Any = OmegaConf.to_container(hydra.overrides.task)
    outcome = Outcome(hydra.job.num, overrides, relative(results, sweep))
    requeued = outcome.path_in(shared).exists()
    outcome.save(shared)  # so that a job that is killed is still counted
    try:
        settings, sources = _settings_and_sources(config)
        outcome.recipe_line = sources.line()
        outcome.edits = edits_to_repeat(settings, sources, overrides)
        if sources.overridden():
            print(outcome.recipe_line, flush=True)
        log = (results / "log.txt").open("a" if requeued else "w", 1, "utf-8")
        with log, redirect_stdout(log):
            print(outcome.recipe_line)
            from pipeline.sweeps.shared_data import run_on_shared_data  # late, as above

            run_on_shared_data(settings, results, shared)
        scores = json.loads((results / "metrics/scores.json").read_bytes())
        if is_a_search(hydra) and "validation_accuracy" not in scores:
            raise UserError(NO_VALIDATION)
        outcome.weights = load_origin(results / "metrics")["weights"]
        outcome.scores, outcome.error = scores, ""
    except FAILURES as error:
        outcome.error, outcome.refused = one_line(error), isinstance(error, UserError)
    except Exception as error:  # a fault in this program must not cost the other jobs either
        if type(error).__name__ == "UncompletedJobError":  # submitit's, which may not be installed
            outcome.error = _OUT_OF_TIME
        else:
            (results / "traceback.txt").write_text(traceback.format_exc(), "utf-8")
            outcome.error = f"{one_line(error)}; see {results.as_posix()}/traceback.txt"
    outcome.save(shared)
    ending = "failed" if outcome.error else "is done"
    print(f"Job {outcome.number} {ending}: {results.as_posix()}", flush=True)
    return outcome


def _settings_and_sources(config: DictConfig) -> tuple[Settings, Sources]:
    # params.yaml as it was when the app started: a queued job may run after the next edit.
    edits: Any = OmegaConf.to_container(ConfigStore.instance().load(f"{PRIMARY_CONFIG}.yaml").node)
    del edits["defaults"]
    with explained_errors(Path()):
        composed = with_its_recipe(config, HydraConfig.get())
        return settings_from(composed), Sources(Path(), edits, composed)
