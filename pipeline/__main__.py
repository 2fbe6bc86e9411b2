"""The Hydra app: `python -m pipeline [-m] KEY=VALUE...`."""

import argparse
import os
import sys
from pathlib import Path

import hydra
import hydra._internal.hydra
from hydra._internal.utils import get_args_parser

from pipeline.base.errors import UserError
from pipeline.configuration.composing import PRIMARY_CONFIG, explained_errors, register_params
from pipeline.sweeps.hooks import when_done
from pipeline.sweeps.job import run_job
from pipeline.sweeps.loader import SweepLoader
from pipeline.terminal.program import as_a_command


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors instead of printing them
    if sys.version_info >= (3, 14):  # its argparse rejects the help object that Hydra 1.3 passes
        argparse.ArgumentParser._check_help = lambda *_: None
    hydra._internal.hydra.ConfigLoaderImpl = SweepLoader  # type: ignore[attr-defined]
    with as_a_command(), explained_errors(Path()), when_done:
        if get_args_parser().parse_args().experimental_rerun:
            raise UserError("--experimental-rerun reads a pickle, which could run code")
        register_params(Path())
        hydra.main(str(Path("conf").absolute()), PRIMARY_CONFIG, version_base="1.3")(run_job)()


if __name__ == "__main__":
    main()
