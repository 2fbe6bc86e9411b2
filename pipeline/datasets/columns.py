"""What the headings of a table say: which columns are pixels, labels and ids."""

import re
from collections.abc import Sequence
from statistics import mode

from pipeline.datasets.limits import MIN_SIDE, is_square
from pipeline.datasets.names import means_labels, words

# From the surest to the least sure.
_IDS = (
    r"(image|img|picture|sample|row|file|uu?)? ?id",
    r"((image|img|file) ?)+(name|path)|file|path",
    r"index|idx|row",
)
_PANDAS_INDEX = r"|unnamed 0( \d)?|index level 0"


def id_column(header: Sequence[str]) -> int | None:
    named = (n for p in (*_IDS, _PANDAS_INDEX) for n, name in enumerate(header) if _is(p, name))
    return next(named, None)


def is_pandas_index(heading: str) -> bool:
    return _is(_PANDAS_INDEX, heading)


def wanted_columns(header: Sequence[str]) -> list[int]:
    """The columns that hold pixels or labels, with numbered pixels put in their numbers' order."""
    any_id = "|".join([*_IDS, _PANDAS_INDEX])
    wanted = [n for n, name in enumerate(header) if not _is(any_id, name)]
    shapes = [re.sub(r"\d+", "#", name.lower()) for name in header]
    usual = mode(shapes)
    pixels = [n for n in wanted if shapes[n] == usual]
    others = [n for n in wanted if shapes[n] != usual]
    if len(wanted) < MIN_SIDE**2:  # no room for pixels
        return [n for n in wanted if means_labels(header[n])] or wanted
    if not is_square(len(pixels)):
        return wanted
    numbers = {n: [int(number) for number in re.findall(r"\d+", header[n])] for n in pixels}
    if pixels != sorted(pixels, key=lambda n: numbers[n][::-1]):  # x0y0, x1y0... is in order too
        pixels.sort(key=numbers.__getitem__)
    others = [n for n in others if means_labels(header[n])] or others
    return others + pixels if others and others[0] < min(pixels) else pixels + others


def _is(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, words(heading).strip()))
