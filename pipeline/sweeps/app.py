"""Starts Hydra in the project's folder, with params.yaml as its config."""

import argparse
import os
import sys
from contextlib import chdir
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.config_store import ConfigStore

from pipeline.base.errors import UserError
from pipeline.configuration.composing import PRIMARY_CONFIG, register
from pipeline.configuration.explaining import explained_errors
from pipeline.configuration.params import read_params
from pipeline.sweeps.hooks import when_done
from pipeline.sweeps.job import run_job
from pipeline.sweeps.overrides import as_hydra_reads


def run_app(project: Path) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors instead of printing them
    if sys.version_info >= (3, 14):  # its argparse rejects the help object that Hydra 1.3 passes
        argparse.ArgumentParser._check_help = lambda *_: None
    sys.argv[1:] = _arguments_for_hydra(sys.argv[1:], project)
    if project != Path.cwd():
        print(f"Running in {project}", file=sys.stderr)
    with explained_errors(project), when_done, chdir(project):
        register(read_params(project), ConfigStore.instance())
        hydra.main(str(project / "conf"), PRIMARY_CONFIG, version_base="1.3")(run_job)()


def _arguments_for_hydra(typed: list[str], project: Path) -> list[str]:
    """Hydra takes overrides only in one unbroken run, and few characters without quotes."""
    parsed = get_args_parser().parse_intermixed_args(typed)
    if parsed.experimental_rerun:
        raise UserError("--experimental-rerun reads a pickle, which could run code")
    sweeping = parsed.multirun or "hydra.mode=MULTIRUN" in typed
    overrides = [as_hydra_reads(override, project, sweeping) for override in parsed.overrides]
    if parsed.help or parsed.hydra_help:
        overrides += ["hydra/help=app", "hydra/hydra_help=default"]
    return overrides + [word for word in typed if word not in parsed.overrides]
