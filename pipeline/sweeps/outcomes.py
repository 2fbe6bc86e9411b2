"""How each job of a sweep ended. It is told through a file, which works with any launcher."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pipeline.base.files import write_json


def shared_folder(sweep: Path) -> Path:
    """For the outcomes and the .npy files. It lasts only as long as the sweep."""
    return sweep / ".shared"


@dataclass(frozen=True)
class Outcome:
    number: int
    overrides: list[str]
    scores: dict[str, float] = field(default_factory=dict)
    error: str = "error: it had not finished"

    def succeeded(self, results: Path) -> "Outcome":
        scores = json.loads((results / "metrics/scores.json").read_bytes())
        return replace(self, scores=scores, error="")

    def failed(self, error: str) -> "Outcome":
        return replace(self, error=error)

    def save(self, shared: Path) -> None:
        write_json(shared / f"job-{self.number}.json", asdict(self))


def load_outcomes(shared: Path) -> list[Outcome]:
    outcomes = (Outcome(**json.loads(path.read_bytes())) for path in shared.glob("job-*.json"))
    return sorted(outcomes, key=lambda outcome: outcome.number)
