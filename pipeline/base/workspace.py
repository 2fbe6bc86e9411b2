"""Where the stages leave their files."""

from dataclasses import dataclass
from pathlib import Path

OWN_FOLDER = Path("data/own")  # where params.yaml looks for the user's own pictures at first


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
