"""How each job of a sweep ended. It is told through a file, which works with any launcher."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.base.files import write_json


def shared_folder(sweep: Path) -> Path:
    """Return the folder for the outcomes and the .npy files. It lasts as long as the sweep."""
    return sweep / ".shared"


@dataclass
class Outcome:
    number: int
    overrides: list[str]
    folder: str = ""  # from the sweep's own
    recipe_line: str = ""  # what params.yaml overrode
    edits: list[str] | None = None  # to params.yaml, which make DVC repeat this job
    scores: dict[str, float] = field(default_factory=dict)
    weights: str = ""  # their hash
    error: str = "error: it had not finished"
    refused: bool = False  # the error lies in its settings or data, as when training diverges

    def path_in(self, shared: Path) -> Path:
        return shared / f"job-{self.number}.json"

    def save(self, shared: Path) -> None:
        write_json(self.path_in(shared), asdict(self))


def load_outcomes(shared: Path) -> list[Outcome]:
    outcomes = (Outcome(**json.loads(path.read_bytes())) for path in shared.glob("job-*.json"))
    return sorted(outcomes, key=lambda outcome: outcome.number)
