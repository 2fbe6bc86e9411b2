"""Overrides as people type them, and as Hydra, DVC and a shell need them written."""

import os
import re
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from pipeline.configuration.provenance import Sources
from pipeline.settings.checking import flattened
from pipeline.settings.schema import Settings
from pipeline.terminal.shell import for_shell

_INPUTS = "data.path", "data.own"
_OUTPUTS = "hydra.run.dir", "hydra.sweep.dir"
_NAMES = r"recipe|data\.label_column|data\.(train|test)_(images|labels)"


def as_hydra_reads(override: str, project: Path, sweeping: bool) -> str:
    """A path or a name gets the quotes that accents and brackets need."""
    start, _, text = override.partition("=")
    key = start.lstrip("+")
    values: list[Any] = text.split(",") if sweeping and key not in _OUTPUTS else [text]
    if text and key in _INPUTS + _OUTPUTS:
        if key in _INPUTS and os.path.exists(project / _from_project(text, key, project)):
            values = [text]  # whatever Hydra would make of it
        else:
            values = _paths_in(override, sweeping) or values
        values = [path and _from_project(path, key, project) for path in values]
    elif not re.fullmatch(_NAMES, key) or _parsed(override):
        return override
    return f"{start}={','.join(map(for_hydra, values))}"


def for_hydra(value: Any) -> str:
    """Return the text that Hydra reads as `value`."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(for_hydra, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    parsed = _parsed(f"key={value}")
    if parsed and parsed.value() == value:
        return value
    return QuotedString(value, Quote.single).with_quotes()


def relative(path: str | Path, start: str | Path = ".") -> str:
    """Return the way to `path` from `start`. On Windows, another drive may have none."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return str(path)


def _parsed(override: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        return None


def _paths_in(override: str, sweeping: bool) -> list[str | None] | None:
    """Return what Hydra reads in `override`, unless that is something other than paths or null."""
    parsed = _parsed(override)
    if not parsed:
        return None
    several = sweeping and parsed.is_choice_sweep()
    values = list(parsed.sweep_iterator()) if several else [parsed.value()]
    paths: list[Any] = [v.text if isinstance(v, QuotedString) else v for v in values]
    return paths if all(isinstance(path, str | None) for path in paths) else None


def _from_project(typed: str, key: str, project: Path) -> str:
    """A path is typed from the user's folder. An input that is not there may be the project's."""
    path = os.path.expanduser(typed)
    if os.path.isabs(path) or project == Path.cwd() or path.startswith("${"):
        return path
    return relative(path, project) if key in _OUTPUTS or os.path.exists(path) else path


def edits_to_repeat(settings: Settings, sources: Sources, overrides: list[str]) -> list[str] | None:
    """Return what `dvc exp run -S` must change in params.yaml, or None if it cannot say it."""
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
