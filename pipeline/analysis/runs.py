"""What a finished run recorded, from a folder, a git revision or a DVC experiment."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pipeline.base.errors import UserError


@dataclass(frozen=True)
class Run:
    name: str
    settings: dict[str, Any]  # as in params.resolved.yaml; unchecked, since it may be an old one
    scores: dict[str, Any]
    per_digit: dict[str, dict[str, Any]]
    test_set: str  # its hash
    wrong: dict[str, set[str]]  # for each digit, the places of the test images that were misread
    curve: list[dict[str, Any]]

    @property
    def dotted_settings(self) -> dict[str, str]:
        """Keys and values as they would be typed."""
        values: dict[str, Any] = {}
        for name, value in self.settings.items():
            inside = value.items() if isinstance(value, dict) else [("", value)]
            values |= {f"{name}.{key}".rstrip("."): item for key, item in inside}
        return {k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()}


def find_run(name: str) -> Run:
    if Path(name, "params.resolved.yaml").exists():
        return run_in(Path(name))
    # Late, because importing DVC takes longer than all the rest.
    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc.scm import resolve_rev

    try:
        with Repo() as repo:
            files = repo.scm.get_fs(resolve_rev(repo.scm, name))
            project = Path(repo.root_dir).relative_to(repo.scm.root_dir)
            return _run(name, lambda file: files.cat_file(f"/{(project / file).as_posix()}"))
    except DvcException as error:
        raise UserError(
            f"{name} is not a run's folder, a git revision or a DVC experiment ({error})"
        ) from error


def run_in(folder: Path) -> Run:
    name = "the workspace" if folder == Path() else str(folder)
    return _run(name, lambda file: (folder / file).read_bytes())


def _run(name: str, read: Callable[[str], bytes]) -> Run:
    def content(file: str) -> Any:
        try:
            return (yaml.safe_load if file.endswith(".yaml") else json.loads)(read(file))
        except (FileNotFoundError, ValueError, yaml.YAMLError) as error:
            raise UserError(
                f"{name} is not a finished run: {file} is missing or damaged; run it again"
            ) from error

    settings, mistakes = content("params.resolved.yaml"), content("metrics/mistakes.json")
    return Run(
        name,
        settings,
        content("metrics/scores.json"),
        content("metrics/per_digit.json"),
        mistakes["test_set"],
        {digit: set(places) for digit, places in mistakes["wrong"].items()},
        content("metrics/plots/learning_curve.json"),
    )
