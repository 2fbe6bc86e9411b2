"""The Hydra app: `python -m pipeline [-m] KEY=VALUE...`."""

import argparse
import os
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from pipeline.base.errors import FAILURES, one_line, reported_in_one_line
from pipeline.configuration.composing import (
    PRIMARY_CONFIG,
    explained_errors,
    register_params,
    settings_from,
)


def run_job(config: DictConfig, failed: list[str]) -> None:
    job = HydraConfig.get().runtime
    folder = os.path.relpath(job.output_dir)
    try:
        with explained_errors(Path()):
            settings = settings_from(config, job.choices.get("recipe"))
        from pipeline.stages.everything import run_in_folder  # late, so that --help is quick

        run_in_folder(settings, Path(folder))
        print(f"Results are in {folder}")
    except FAILURES as error:  # Hydra would add lines of its own; and a sweep should go on
        print(one_line(error), file=sys.stderr)
        failed.append(folder)


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors instead of printing them
    if sys.version_info >= (3, 14):  # its argparse rejects the help object that Hydra 1.3 passes
        argparse.ArgumentParser._check_help = lambda *_: None
    failed: list[str] = []
    with reported_in_one_line(), explained_errors(Path()):
        register_params(Path())
        app = hydra.main(str(Path("conf").absolute()), PRIMARY_CONFIG, version_base="1.3")
        app(lambda config: run_job(config, failed))()
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
