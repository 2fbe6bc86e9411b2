"""Where the stages leave their files."""

import os
from dataclasses import dataclass
from pathlib import Path

from pipeline.base.errors import UserError

OWN_FOLDER = Path("data/own")  # where params.yaml looks for the user's own pictures at first
_RESULTS = (
    "*.safetensors", "models/network.txt", "origin.json", "metrics/*.json", "metrics/*/*.json",
    "data/examples.png", "data/converted/*", "data/augmented/*", "summary.csv", "params*.yaml",
    "dvc.yaml", "dvc.lock",
)  # fmt: skip


@dataclass(frozen=True)
class Workspace:
    """The defaults are DVC's; the Hydra app uses other folders."""

    results: Path = Path()
    data: Path = Path("data")
    checkpoints: Path = Path("checkpoints")
    augmented_name: str = "augmented"  # a sweep may augment the same data in several ways

    @property
    def inventory(self) -> Path:
        return self.data / "inventory.txt"

    @property
    def converted(self) -> Path:
        return self.data / "converted"

    @property
    def augmented(self) -> Path:
        return self.data / self.augmented_name

    @property
    def examples(self) -> Path:
        return self.results / "data/examples.png"

    @property
    def models(self) -> Path:
        return self.results / "models"

    @property
    def network(self) -> Path:
        return self.models / "network.safetensors"

    @property
    def metrics(self) -> Path:
        return self.results / "metrics"


def project_around(folder: Path) -> Path | None:
    """Return the project that the folder is in."""
    folder = folder.resolve()
    return next((f for f in [folder, *folder.parents] if (f / "params.yaml").is_file()), None)


def refuse_to_overwrite_results(output: Path) -> None:
    """For a path that the user typed."""
    if output.is_file() and any(map(Path(os.path.realpath(output)).match, _RESULTS)):
        raise UserError(
            f"that would overwrite {output}, which belongs to a run; choose another name"
        )
