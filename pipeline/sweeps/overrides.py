"""Overrides as people type them, and as Hydra and a shell need them written."""

import os
import re
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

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
    """The text that Hydra reads as `value`."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(for_hydra, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    parsed = _parsed(f"key={value}")
    if parsed and parsed.value() == value:
        return value
    return QuotedString(value, Quote.single).with_quotes()


def relative(path: str | Path, start: str | Path = ".") -> str:
    """The way to `path` from `start`, if there is one: on Windows, it may be on another drive."""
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
    """What Hydra reads in `override`, unless that is something other than paths or null."""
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
