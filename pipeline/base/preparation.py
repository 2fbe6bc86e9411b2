"""How pictures become inputs. The network stores this, and whatever runs it applies it."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.files import write_json

MNIST_SIDE = 28
DIRECTIONS = 8  # of images/directions.py
GRIDS = {"directions": 7, "fine_directions": 16}  # the side of each direction's plane

_FILE = "preparation.json"
_CHOICES = {
    "deskew": (False, True),
    "rescale": (False, True),
    "features": ("pixels", *GRIDS),
    "framing": ("mnist", "as_is"),
    "ink": ("auto", "high", "low", "as_is"),
    "tall": (False, True),
}


@dataclass(frozen=True)
class Preparation:
    """docs/weights.md explains each field. The defaults are what format 1 implies."""

    side: int  # of the square pictures
    # From the `model` settings.
    input_range: tuple[float, float] = (0.0, 1.0)  # the inputs that pixels 0 and 255 become
    deskew: bool = False  # whether pictures are stood upright first
    rescale: bool = False  # whether they are brought to one size
    features: str = "pixels"
    # From the training digits themselves, so that the format of their file leaves no trace.
    framing: str = "mnist"  # whether they are sized and centred as MNIST's are
    digit_sizes: tuple[int, ...] = ()  # the smallest and largest usual digit, in pixels
    ink: str = "auto"  # data.ink, where `auto` would have given other pixels
    tall: bool = True  # whether they are upright digits or tall, so that a sideways set stands out
    classes: tuple[str, ...] = ()  # what each output means, unless it is a digit

    def __post_init__(self) -> None:
        if type(self.side) is not int or self.side < 1:
            raise ValueError("the side must be a whole number")
        if len(self.input_range) != 2 or not all(abs(end) <= 255 for end in self.input_range):
            raise ValueError("the input range must be two numbers from -255 to 255")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}")
        sizes = self.digit_sizes
        if len(sizes) not in (0, 2) or not all(size in range(1, self.side + 1) for size in sizes):
            raise ValueError("the digit sizes must be two whole numbers up to the side")
        if not all(isinstance(name, str) for name in self.classes):
            raise ValueError("the classes must be named by text")

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Preparation":
        """Every field must be there: a default could stand for another network."""
        stored: dict[str, Any] = {field.name: values[field.name] for field in fields(cls)}
        lists: dict[str, Any] = {name: tuple(v) for name, v in stored.items() if type(v) is list}
        return cls(**stored | lists)

    @property
    def labels(self) -> list[int] | list[str]:
        """These are the classes' names, as whole numbers if all of them are such."""
        are_numbers = all(re.fullmatch(r"0|[1-9][0-9]{0,17}", name) for name in self.classes)
        return list(map(int, self.classes)) if are_numbers else list(self.classes)

    @property
    def input_scaling(self) -> tuple[np.float32, np.float32]:
        """These are `scale` and `blank`, where `input = pixel * scale + blank`."""
        low, high = self.input_range
        return np.float32((high - low) / 255), np.float32(low)


def feature_count(kind: str, side: int) -> int:
    return side * side if kind == "pixels" else GRIDS[kind] ** 2 * DIRECTIONS


def save_preparation(preparation: Preparation, folder: Path) -> None:
    write_json(folder / _FILE, asdict(preparation))


def load_preparation(folder: Path) -> Preparation:
    return Preparation.from_json(json.loads((folder / _FILE).read_bytes()))
