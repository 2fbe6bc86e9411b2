"""An output option must not destroy what a command reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from pipeline.base.errors import UserError


def check_outputs(
    option: str, outputs: Iterable[Path], model: Path, inputs: Iterable[Path]
) -> None:
    """Files are compared by identity, so that links and other spellings of a path are seen."""
    weights = model, model.with_suffix(".safetensors"), model.with_suffix(".txt")
    kept = {_identity(path) for path in (*weights, *inputs) if path.is_file()}
    for output in outputs:
        if output.is_dir():
            raise UserError(f"{option} needs a file's name, and {output} is a folder")
        if output.is_file() and (_identity(output) in kept or output.suffix == ".safetensors"):
            raise UserError(f"{option} would overwrite {output}; choose another name")


def _identity(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
