"""The `-S data.KEY=VALUE` options of the commands that read a data file."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from pipeline.base.errors import UserError
from pipeline.settings.checking import checked_settings
from pipeline.settings.schema import Data


def data_settings(path: Path, overrides: Sequence[str]) -> Data:
    values = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        try:
            if not (equals and key.startswith("data.")):
                raise ValueError
            values[key.removeprefix("data.")] = yaml.safe_load(text)
        except (ValueError, yaml.YAMLError):
            raise UserError(f"-S takes data.KEY=VALUE, not {override}") from None
    return checked_settings({"data": values | {"path": str(path)}}).data
