"""The command that makes one job of a sweep the pipeline that DVC tracks."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from pipeline.configuration.sources import Sources
from pipeline.settings.checking import flattened
from pipeline.settings.schema import Settings
from pipeline.sweeps.overrides import for_hydra, relative
from pipeline.terminal.shell import for_shell


def edits_to_repeat(settings: Settings, sources: Sources, overrides: list[str]) -> list[str] | None:
    """What `dvc exp run -S` must change in params.yaml, or None if that file cannot say it."""
    # Even where params.yaml has the typed value now, another row's command may have changed it.
    typed = [override.partition("=")[0].lstrip("+~") for override in overrides]
    values = flattened(asdict(settings))
    edits = {key: values[key] for key in typed + sources.from_command_line() if key in values}
    for key, value in edits.items():
        if value is None and sources.recipe[key] is not None:  # there, null is the recipe's value
            return None
    listed = _listed_in(Path("params.yaml").absolute())
    return [f"{'' if key in listed else '++'}{key}={for_hydra(edits[key])}" for key in edits]


def tracking_command(edits: list[str], project: Path = Path()) -> str:
    move = [] if relative(project) == "." else ["--cd", relative(project)]
    options = [word for edit in edits for word in ("-S", edit)]
    return for_shell(["dvc", *move, "exp", "run", *options])


@cache
def _listed_in(params: Path) -> set[str]:
    """DVC sets any other key only after a `+`."""
    values: Any = OmegaConf.to_container(OmegaConf.load(params))
    return set(flattened(values))
