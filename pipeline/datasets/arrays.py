"""What every format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pipeline.base.arrays import Integers
from pipeline.datasets.names import part_of
from pipeline.datasets.sources import Source

Array = NDArray[Any]

UNLABELLED = -1  # as in Hugging Face's test sets


class Ids(NamedTuple):
    """What a table calls its rows."""

    values: Sequence[str]
    is_index: bool = False  # pandas' own row numbers, which the user may never have looked at


@dataclass(frozen=True, eq=False)
class NamedArray:
    file: str  # relative to data.path
    variable: str  # empty where a file holds one array
    values: Array
    columns: tuple[str, ...] | None = None  # of a table; empty if it has no header
    lines: Integers | None = None  # of a text file: the line that each row is on
    skipped: tuple[str, ...] = ()  # named columns that are neither pixels nor labels
    ids: Ids | None = None
    class_names: tuple[str, ...] = ()  # of labels: what 0, 1, 2... stand for, if the file says
    pictures: Sequence[Source] = ()  # picture files, not yet decoded; `values` are their labels

    def __str__(self) -> str:
        return f"{self.file}:{self.variable}" if self.variable else self.file

    def place(self, sample: int) -> str:
        """Where the user finds this sample."""
        if self.pictures:
            return self.pictures[sample].name
        if self.lines is not None and sample < len(self.lines):
            return f"{self}, line {self.lines[sample]}"
        return f"{self}, sample {sample + 1}"

    @property
    def part(self) -> str | None:
        return part_of(self.variable) or part_of(self.file)


def are_unlabelled(labels: Array) -> bool:
    return bool((labels == (str(UNLABELLED) if labels.dtype.kind == "U" else UNLABELLED)).all())
