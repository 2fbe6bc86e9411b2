"""Every setting, with its type, its range and its value where no recipe says otherwise."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple


class Range(NamedTuple):
    low: float
    high: float
    above_low: bool = False
    below_high: bool = False


class Pattern(NamedTuple):
    regex: str
    meaning: str


Count = Annotated[int, Range(0, 10**12)]
Share = Annotated[float, Range(0, 1, below_high=True)]
Amount = Annotated[float, Range(0, 1e9)]
Rate = Annotated[float, Range(0, 1e30, above_low=True)]
Unit = Annotated[float, Range(0, 1)]
Input = Annotated[float, Range(-255, 255)]
Level = Annotated[float, Range(-1e12, 1e12)]
Distance = Annotated[float, Range(0, 100)]
Side = Annotated[int, Range(4, 512)]
Width = Annotated[int, Range(1, 65_536)]
Filters = Annotated[int, Range(1, 4096)]
KernelSize = Annotated[int, Range(1, 31)]
Padding = Annotated[int, Range(0, 30)]
RuleOfThumb = Annotated[str, Pattern(r"log2|sqrt(\+\d)?", "log2, sqrt or sqrt+1 to sqrt+9")]
LayerEntry = dict[str, Any]  # `kind` names a class in network/layers.py, and the rest its options


@dataclass(frozen=True)
class Data:
    path: str = "data/raw/mnist"
    own: str | None = None
    own_repeats: Annotated[int, Range(1, 1000)] = 10
    train_samples: Count | None = None
    validation_fraction: Share = 0.0
    test_fraction: Annotated[float, Range(0, 1, above_low=True, below_high=True)] = 0.15
    split_seed: Count = 0
    train_images: str | None = None
    train_labels: str | None = None
    test_images: str | None = None
    test_labels: str | None = None
    shape: tuple[Side, Side] | None = None
    label_column: int | str | None = None
    labels: Literal["auto", "as_is", "ten_is_zero", "minus_one"] = "auto"
    classes: tuple[int | str, ...] | None = None
    framing: Literal["auto", "as_is", "photos"] = "auto"
    orientation: Literal["auto", "upright", "transposed"] = "auto"
    ink: Literal["auto", "high", "low", "as_is"] = "auto"
    pixel_range: tuple[Level, Level] | None = None


@dataclass(frozen=True)
class Augment:
    angles: tuple[Annotated[float, Range(-360, 360)], ...] = ()


@dataclass(frozen=True)
class Warp:
    rotation: Annotated[float, Range(0, 180)] = 0.0
    scale: Share = 0.0
    shear: Unit = 0.0
    shift: Distance = 0.0
    elastic: Distance = 0.0


@dataclass(frozen=True)
class Model:
    hidden: tuple[Width | RuleOfThumb | LayerEntry, ...] = (100,)
    activation: str = "relu"  # a name in network/activations.py
    batch_norm: bool = False
    biases: bool = True
    init: Literal["uniform", "fan_in", "fan_out"] = "fan_in"
    input_range: tuple[Input, Input] = (0.0, 1.0)
    deskew: bool = False
    rescale: bool = False
    features: Literal["pixels", "directions", "fine_directions"] = "pixels"
    convolutions: tuple[Filters | LayerEntry, ...] = ()  # these come before `hidden`


@dataclass(frozen=True)
class Train:
    epochs: Annotated[int, Range(1, 10**6)] = 1
    learning_rate: Rate | tuple[Rate, ...] = 0.1
    batch_size: Annotated[int, Range(1, 10**9)] = 1
    optimizer: str = "sgd"  # a name in training/optimisers.py
    loss: str = "cross_entropy"  # a name in network/losses.py
    schedule: str = "constant"  # a name in training/schedule.py
    warmup: Share = 0.1
    momentum: Share = 0.0
    weight_decay: Amount = 0.0
    dropout: Share = 0.0
    label_smoothing: Share = 0.0
    targets: tuple[Unit, Unit] = (0.0, 1.0)
    pass_back: Literal["gradient", "raw_error"] = "gradient"
    shuffle: bool = True
    error_threshold: Amount = 0.0
    max_updates: Count = 0
    patience: Count = 0


@dataclass(frozen=True)
class Settings:
    recipe: str = "default"
    seed: Count = 0
    data: Data = Data()
    augment: Augment = Augment()
    warp: Warp = Warp()
    model: Model = Model()
    train: Train = Train()
