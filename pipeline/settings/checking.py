"""Turns plain YAML values into `Settings`, or says in one line what is wrong."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

from pipeline.base.errors import UserError
from pipeline.settings.schema import Pattern, Range, Settings

Options = TypeVar("Options")

_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    NoneType: "null",
}

# What people and other libraries call them.
_OTHER_NAMES = {
    "seed": "random_seed random_state",
    "data.validation_fraction": "validation val_fraction val_split validation_split",
    "data.test_fraction": "test_size test_split",
    "model.hidden": "layers hidden_size hidden_units hidden_layers hidden_layer_sizes",
    "model.biases": "bias",
    "train.epochs": "n_epochs num_epochs max_epochs",
    "train.learning_rate": "lr rate eta",
    "train.batch_size": "bs batch",
    "train.optimizer": "opt optim solver",
    "train.schedule": "scheduler lr_schedule",
    "train.weight_decay": "wd l2",
    "train.patience": "early_stopping",
}


def checked_settings(values: Any) -> Settings:
    settings = cast(Settings, _section(Settings, values, ""))
    _check_together(settings)
    return settings


def checked_options(section: type[Options], values: dict[str, Any], name: str) -> Options:
    """Return the dataclass for the options of something that is not a section of `Settings`."""
    known = [field.name for field in fields(cast(Any, section))]
    if unknown := [key for key in values if key not in known]:
        options = ", ".join(known) or "none"
        raise UserError(f"{name} has no option {unknown[0]!s:.80}; it has {options}")
    return cast(Options, _section(section, values, f"{name}'s "))


def plain_values() -> dict[str, Any]:
    """Return what a recipe starts from, as YAML would give it."""
    values = json.loads(json.dumps(asdict(Settings())))  # tuples as lists
    del values["recipe"]
    return values


def all_keys(section: Any = Settings, prefix: str = "") -> Iterator[str]:
    for field in fields(section):
        if is_dataclass(field.type):
            yield from all_keys(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name


def flattened(values: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested mappings as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        flat |= flattened(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return flat


def unknown_key(key: str) -> UserError:
    meant = meant_by(key, all_keys())
    advice = f"did you mean {meant}?" if meant else "docs/settings.md lists them all"
    return UserError(f"unknown setting {key}; {advice}")


def _section(section: Any, values: Any, prefix: str) -> Any:
    kinds = {field.name: field.type for field in fields(section)}
    if not isinstance(values, dict):
        name = prefix.rstrip(".") or "the top level"
        raise UserError(f"{name} must hold settings ({', '.join(kinds)}), not {_shown(values)}")
    checked = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        if name not in kinds:
            raise unknown_key(
                f"{key}.{next(iter(value))}" if value and type(value) is dict else key
            )
        if is_dataclass(kinds[name]):
            checked[name] = _section(kinds[name], value, f"{key}.")
            continue
        try:
            checked[name] = _converted(kinds[name], value)
        except (ValueError, OverflowError):
            raise UserError(f"{key} must be {_wanted(kinds[name])}, not {_shown(value)}") from None
    return section(**checked)


def _converted(kind: Any, value: Any) -> Any:
    """Return `value` as a `kind`, or raise a ValueError."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        for option in parts:
            try:
                return _converted(option, value)
            except ValueError:
                continue
    elif origin is Annotated:
        value = _converted(parts[0], value)
        if _within(parts[1], value):
            return value
    elif origin is tuple and isinstance(value, list | tuple):
        items = parts[:1] * len(value) if parts[-1] is ... else parts
        return tuple(_converted(*pair) for pair in zip(items, value, strict=True))
    elif type(value) in (kind, origin) or (origin is Literal and value in parts):
        return value
    elif kind is float and type(value) is int:
        return float(value)
    elif kind is int and type(value) is float and value.is_integer():
        return int(value)
    raise ValueError


def _within(limit: Range | Pattern, value: Any) -> bool:
    if isinstance(limit, Pattern):
        return bool(re.fullmatch(limit.regex, value))
    excluded = (limit.above_low and value == limit.low) or (
        limit.below_high and value == limit.high
    )
    return limit.low <= value <= limit.high and not excluded


def _wanted(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return ", or ".join(map(_wanted, parts))
    if origin is dict:
        return "a mapping such as {kind: batch_norm}"
    if origin is Literal:
        return f"one of {', '.join(parts)}"
    if origin is tuple:
        return f"a [list] {'with' if parts[-1] is ... else 'of two,'} each {_wanted(parts[0])}"
    if origin is Annotated and isinstance(limit := parts[1], Range):
        low = f"{'above' if limit.above_low else 'at least'} {limit.low:g}"
        high = f"{'below' if limit.below_high else 'at most'} {limit.high:g}"
        return f"{_WORDS[parts[0]]} {low} and {high}"
    return str(parts[1].meaning) if origin is Annotated else _WORDS[kind]


def _shown(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)[:80]


def _check_together(settings: Settings) -> None:
    train = settings.train
    if train.loss == "cross_entropy" and train.targets != (0, 1):
        raise UserError("train.targets must be [0, 1] for cross_entropy; see train.label_smoothing")
    if train.patience and not settings.data.validation_fraction:
        raise UserError("train.patience needs validation data; set data.validation_fraction")
    ranges = {
        "train.targets": train.targets,
        "model.input_range": settings.model.input_range,
        "data.pixel_range": settings.data.pixel_range,
    }
    for key, ends in ranges.items():
        if ends and ends[0] >= ends[1]:
            raise UserError(f"{key} must be [low, high] with low below high, not {_shown(ends)}")


def meant_by(mistake: str, keys: Iterable[str]) -> str | None:
    """Only a slip or a known synonym counts: a wrong suggestion is worse than none."""
    name = mistake.rpartition(".")[2].lower().replace("-", "_")
    by_name = {key.rpartition(".")[2]: key for key in keys}
    synonyms = [key for key, names in _OTHER_NAMES.items() if name in names.split()]
    same_letters = [by_name[known] for known in by_name if sorted(known) == sorted(name)]
    close = [by_name[known] for known in get_close_matches(name, by_name, cutoff=0.83)]
    return next(iter(synonyms + same_letters + close), None)
