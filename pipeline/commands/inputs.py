"""The files that a command is given, and its options for reading them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import yaml

from pipeline.base.errors import FAILURES, UserError, one_line
from pipeline.base.files import files_under
from pipeline.datasets.arrays import NeedsSetting
from pipeline.datasets.formats.catalogue import format_of
from pipeline.datasets.formats.sources import Source, find_sources
from pipeline.datasets.names import listed
from pipeline.settings.checking import checked_settings
from pipeline.settings.schema import Data

SETTING_HINT = " (this command takes a setting as -S data.KEY=VALUE)"


class Inputs:
    def __init__(self) -> None:
        self.failed = False

    def pictures_in(
        self, path: Path, on_table: Callable[[Path], None] | None = None
    ) -> list[Source]:
        """Return the pictures in a file, folder or archive. A table goes to `on_table`."""
        with self.going_on():
            if not path.exists():
                raise UserError(f"there is no file or folder {path}")
            base = path if path.is_dir() else path.parent
            sources = [replace(s, name=(base / s.name).as_posix()) for s in find_sources(path)]
            if pictures := [source for source in sources if source.is_picture]:
                if others := [source.name for source in sources if not source.is_picture]:
                    print(f"Left out, as not pictures: {listed(others)}", file=sys.stderr)
                return pictures
            if path.suffix.lower() == ".pdf":
                raise UserError(
                    f"{path} is a PDF, and is not read; save its pages as pictures, as "
                    "`pdftoppm -png -r 200 FILE.pdf page` does"
                )
            problem = f"{path} holds no picture (PNG, JPEG, BMP, GIF, TIFF, PGM or WebP)"
            if not on_table:
                raise UserError(f"{problem}; save it as one of those")
            if not (path.is_file() and any(format_of(source, True) for source in sources)):
                raise UserError(
                    f"{problem} and is not a table of pixels; "
                    "save a picture as one of those, or name the table's file"
                )
            on_table(path)
        return []

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # no fault of the file's
            raise
        except FAILURES as error:
            print(one_line(error) + SETTING_HINT * isinstance(error, NeedsSetting), file=sys.stderr)
            self.failed = True


def files_in(paths: Sequence[Path]) -> Iterator[Path]:
    """A table in a folder is not read, so an earlier submission there may be replaced."""
    for path in paths:
        yield from (f for f in files_under(path).values() if f == path or f.suffix != ".csv")


def answer_record(labels: Sequence[int | str], output: int | None) -> dict[str, int | str | None]:
    """Return `digit`, and `name` if the classes are named. A name that is a number is the digit."""
    if output is None or output >= len(labels):
        return {"digit": output}
    label = labels[output]
    return {"digit": label if isinstance(label, int) else output, "name": str(label)}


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
