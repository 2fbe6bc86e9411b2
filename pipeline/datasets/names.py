"""What people mean by the names that they give to files, variables, columns and classes."""

import math
import re
from collections.abc import Sequence
from statistics import mode

from pipeline.datasets.limits import MIN_SIDE, is_square

PICTURE_SUFFIX = r"\.(png|jpe?g|jfif|mpo|bmp|gif|tiff?|p[bgp]m|webp)"

_PARTS = {
    "train": r"(?<!res|con)train|\b[xy]?(tr|tra|trn)\b",
    "test": r"(?<!la)(?<!con)(?<!fas)test|t10k|\b[xy]?(te|tes|ts|tst|eval|evaluation)\b",
    "validation": r"\b[xy]?(va|val|vld|valid|validate|validation|dev)\b",
}
_LABELS = r"label|target|class|\b(y(train|test|tr[an]?|te|tst?|va|val)?|trainy|testy)\b"
_LABELS += r"|\b(digit|gnd|lab|lbl)\b"
_LABEL_HEADINGS = "character|char|letter|symbol|category"  # in a file's name, these say nothing
_IDS = (  # from the surest to the least sure
    r"(image|img|picture|sample|row|file|uu?)? ?id",
    r"((image|img|file) ?)+(name|path)|file|path",
    r"index|idx|row",
)
_PANDAS_INDEX = r"|unnamed 0( \d)?|index level 0"
# train-00000-of-00002.parquet, the same with a hash after it, or train/0000.parquet.
SHARD = re.compile(r"[-_.](\d{1,6})-of-(\d{1,6})(?:-[0-9a-f]{8,})?|(?<![^/])(\d{4,6})(?=\.[a-z])")
_NUMERALS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBER = re.compile(rf"(\d+)|\b({'|'.join(_NUMERALS)})(?:e?s)?\b")


def part_of(path: str) -> str | None:
    """Return train, test or validation, from the last piece of the path that names just one."""
    for name in reversed(path.split("/")):
        found = [part for part, pattern in _PARTS.items() if re.search(pattern, words(name))]
        if len(found) == 1:
            return found[0]
    return None


def means_labels(name: str) -> bool:
    return bool(re.search(_LABELS, words(name.split("/")[-1])))


def number_named(name: str) -> int | None:
    """Return 7 for `7`, `seven` or `Sevens`."""
    match = _NUMBER.fullmatch(name.lower())
    return _value(match) if match else None


def label_in(text: str) -> float:
    """Return 7.0 for `7`, `7.0` or `seven`, and NaN for any other word."""
    try:
        return float(text)
    except ValueError:
        number = number_named(text.strip())
        return math.nan if number is None else number


def plain_id(text: str) -> str:
    """Return `7` for `007` or `7.0`, which is what a spreadsheet or pandas makes of such ids."""
    return re.sub(r"^0*(\d+)(\.0*)?$", r"\1", text)


def numbers_in(names: Sequence[str]) -> list[int] | None:
    """Return [3, 5] for names that differ only in a number: `train3` and `train5`."""
    numbers, remainders = [], set()
    for name in map(words, names):
        if not (matches := list(_NUMBER.finditer(name))):
            return None
        numbers.append(_value(matches[-1]))
        remainders.add((name[: matches[-1].start()], name[matches[-1].end() :]))
    return numbers if len(remainders) == 1 and len(set(numbers)) == len(numbers) else None


def shard_number(name: str) -> int | None:
    match = SHARD.search(name)
    return int(match[1] or match[3]) if match else None


def is_label_heading(heading: str) -> bool:
    return means_labels(heading) or _is(_LABEL_HEADINGS, heading)


def id_column(header: Sequence[str]) -> int | None:
    named = (n for p in (*_IDS, _PANDAS_INDEX) for n, name in enumerate(header) if _is(p, name))
    return next(named, None)


def is_pandas_index(heading: str) -> bool:
    return _is(_PANDAS_INDEX, heading)


def wanted_columns(header: Sequence[str]) -> list[int]:
    """Return the columns that hold pixels or labels. Numbered pixels are put in order."""
    any_id = "|".join([*_IDS, _PANDAS_INDEX])
    wanted = [n for n, name in enumerate(header) if not _is(any_id, name)]
    shapes = [re.sub(r"\d+", "#", name.lower()) for name in header]
    usual = mode(shapes)
    pixels = [n for n in wanted if shapes[n] == usual]
    others = [n for n in wanted if shapes[n] != usual]
    if len(wanted) < MIN_SIDE**2:  # no room for pixels
        return [n for n in wanted if is_label_heading(header[n])] or wanted
    if not (is_square(len(pixels)) or any(is_label_heading(header[n]) for n in others)):
        return wanted
    numbers = {n: [int(number) for number in re.findall(r"\d+", header[n])] for n in pixels}
    if pixels != sorted(pixels, key=lambda n: numbers[n][::-1]):  # x0y0, x1y0... is in order too
        pixels.sort(key=numbers.__getitem__)
    others = [n for n in others if is_label_heading(header[n])] or others
    return others + pixels if others and others[0] < min(pixels) else pixels + others


def _is(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, words(heading).strip()))


def listed(things: Sequence[object]) -> str:
    more = f" and {len(things) - 8:,} more" if len(things) > 8 else ""
    return ", ".join(map(str, things[:8])) + more


def words(name: str) -> str:
    """Return `train x all` for `trainX_all`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


def _value(number: re.Match[str]) -> int:
    return int(number[1][:18]) if number[1] else _NUMERALS.index(number[2])
