"""What a finished run recorded, from a folder, a git revision or a DVC experiment."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipeline.analysis.revisions import revision
from pipeline.base.arrays import Integers
from pipeline.base.errors import UserError
from pipeline.base.origin import Origin, hash_of_json
from pipeline.settings.checking import flattened
from pipeline.settings.schema import Settings

RESOLVED = "params.resolved.yaml"
TRACKED_RESULTS = RESOLVED, ":(glob)metrics/*.json", "metrics/plots"  # as git matches paths
_DAMAGE = LookupError, TypeError, ValueError, yaml.YAMLError


@dataclass(frozen=True)
class Run:
    name: str
    read: Callable[[str], bytes]  # another of its files, which may be newer than its scores
    origin: Origin  # format 1 has only the settings and the test set's hash
    scores: dict[str, Any]
    per_digit: dict[str, dict[str, Any]]
    mistakes: dict[str, Any]
    folder: Path | None = None  # unless it is a revision

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings go by dotted key. One that is newer than the run has its plain value."""
        recorded = self.origin["settings"]
        # The setting of a user's own stage is in no origin.
        others = {name: value for name, value in self._resolved().items() if name not in recorded}
        return flattened(_as_json(Settings()) | others) | flattened(recorded)

    @property
    def classes(self) -> list[str]:
        """These are the classes' names. `mistakes` knows each by its position here."""
        return list(self.per_digit)

    @property
    def matrix(self) -> Integers:
        """This is the confusion matrix."""
        matrix = np.diag([row["correct"] for row in self.per_digit.values()])
        for label, predictions in self.mistakes["wrong"].items():
            for predicted in predictions.values():
                matrix[int(label), predicted] += 1
        return matrix

    def staleness(self) -> list[str]:
        """Return a sentence if the settings have changed since, or a later run did not finish."""
        now = flattened(self._resolved())
        if self.folder and (self.folder / "params.yaml").is_file():
            from pipeline.configuration.composing import composed_settings  # late: it needs Hydra

            with suppress(UserError):  # the next run will say what is wrong with them
                now |= flattened(_as_json(composed_settings(self.folder)))
        changed = ", ".join(key for key, value in now.items() if self.settings.get(key) != value)
        said = f"The results in {self.name} are from before a change to {changed}; run it again."
        return [said] if changed else []

    def _resolved(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, *_DAMAGE):
            return dict(yaml.safe_load(self.read(RESOLVED)))
        return {}


def _as_json(settings: Settings) -> dict[str, Any]:
    return json.loads(json.dumps(asdict(settings)))


def as_typed(setting: object) -> str:
    return setting if isinstance(setting, str) and setting.isprintable() else json.dumps(setting)


def is_run_folder(folder: Path) -> bool:
    return (folder / RESOLVED).exists() or (folder / "metrics/origin.json").exists()


def find_run(name: str) -> Run:
    folder = Path("." if name == "workspace" else name)
    if is_run_folder(folder):
        title = "the workspace" if folder == Path() else folder.as_posix()
        return replace(_load(title, lambda file: (folder / file).read_bytes()), folder=folder)
    if folder == Path():
        raise UserError("there is no run in this folder; go to the project's folder, or name a run")
    return _load(name, revision(name, "a run's folder, a git revision or a DVC experiment").read)


def _load(name: str, read: Callable[[str], bytes]) -> Run:
    def content(file: str) -> Any:
        try:
            return (yaml.safe_load if file.endswith(".yaml") else json.loads)(read(file))
        except (FileNotFoundError, *_DAMAGE) as error:
            raise UserError(
                f"{name} is not a finished run: {file} is missing or damaged; run it again"
            ) from error

    results = [content(f"metrics/{file}.json") for file in ("scores", "per_digit", "mistakes")]
    scores, per_digit, mistakes = results
    try:
        if "f1" not in [*per_digit.values()][0]:  # format 1, whose results do not name their origin
            origin = {"settings": content(RESOLVED), "data": {"test": mistakes["test_set"]}}
            return Run(name, read, origin, scores, per_digit, mistakes)
        origin = content("metrics/origin.json")
        if origin["scores"] == hash_of_json(results):
            return Run(name, read, origin, scores, per_digit, mistakes)
    except _DAMAGE:
        pass
    raise UserError(f"the metrics in {name} were edited, or are from several runs; run it again")
