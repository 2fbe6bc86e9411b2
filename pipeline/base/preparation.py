"""How pictures become inputs. The network stores this, and whatever runs it applies it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pipeline.base.files import write_json

_FILE = "preparation.json"


@dataclass(frozen=True)
class Preparation:
    # From the data.
    side: int  # of the square pictures
    # From the `model` settings.
    input_range: tuple[float, float] = (0.0, 1.0)  # the inputs that pixels 0 and 255 become
    deskew: bool = False  # whether pictures are stood upright first

    def __post_init__(self) -> None:
        if len(self.input_range) != 2 or not all(abs(end) <= 255 for end in self.input_range):
            raise ValueError("the input range must be two numbers from -255 to 255")

    @property
    def input_scaling(self) -> tuple[np.float32, np.float32]:
        """`scale` and `blank`, where `input = pixel * scale + blank`."""
        low, high = self.input_range
        return np.float32((high - low) / 255), np.float32(low)


def save_preparation(preparation: Preparation, folder: Path) -> None:
    write_json(folder / _FILE, asdict(preparation))


def load_preparation(folder: Path) -> Preparation:
    return Preparation(**json.loads((folder / _FILE).read_bytes()))
