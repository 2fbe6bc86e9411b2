"""Where the stages leave their files."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    """The defaults are DVC's; the Hydra app uses other folders."""

    results: Path = Path()
    data: Path = Path("data")
    checkpoints: Path = Path("checkpoints")
    augmented_name: str = "augmented"  # a sweep may augment the same data in several ways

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
    def network(self) -> Path:
        return self.results / "models/network.safetensors"

    @property
    def metrics(self) -> Path:
        return self.results / "metrics"
