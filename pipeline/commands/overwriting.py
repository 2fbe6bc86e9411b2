"""An output option must not destroy what a command reads, or other work."""

import os
from collections.abc import Iterable
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.files import is_stream

_RESULTS = (
    "*.safetensors", "models/network.txt", "origin.json", "metrics/*.json", "metrics/*/*.json",
    "data/examples.png", "data/converted/*", "data/augmented/*", "summary.csv", "params*.yaml",
    "dvc.yaml", "dvc.lock",
)  # fmt: skip


def refuse_to_overwrite_results(output: Path) -> None:
    """Refuse a path that the user typed, if it names a file of a run."""
    if output.is_file() and any(map(Path(os.path.realpath(output)).match, _RESULTS)):
        raise UserError(
            f"that would overwrite {output}, which belongs to a run; choose another name"
        )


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


def check_page(output: Path) -> None:
    """A report reads files all over a project, so it replaces nothing but another page."""
    if not output.is_file() or is_stream(output) or output.resolve().suffix in (".html", ".htm"):
        return
    with output.open("rb") as file:
        if file.read(15).lower() not in (b"", b"<!doctype html>"):
            raise UserError(f"{output} is not an HTML page, so it stays; choose another --output")


def _identity(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
