"""What people mean by the names that they give to files, variables and classes."""

import math
import re
from collections.abc import Sequence

PICTURE_SUFFIX = r"\.(png|jpe?g|jfif|mpo|bmp|gif|tiff?|p[bgp]m|webp)"

_PARTS = {
    "train": r"(?<!res|con)train|\b[xy]?(tr|tra|trn)\b",
    "test": r"(?<!la)(?<!con)(?<!fas)test|t10k|\b[xy]?(te|tes|ts|tst)\b",
    "validation": r"\b[xy]?(va|val|vld|valid|validate|validation)\b",
}
_LABELS = r"label|target|class|\b(y(train|test|tr[an]?|te|tst?|va|val)?|trainy|testy)\b"
_LABELS += r"|\b(digit|gnd|lab|lbl)\b"
_NUMERALS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBER = re.compile(rf"(\d+)|\b({'|'.join(_NUMERALS)})(?:e?s)?\b")


def part_of(path: str) -> str | None:
    """Train, test or validation, from the last piece of the path that names just one."""
    for name in reversed(path.split("/")):
        found = [part for part, pattern in _PARTS.items() if re.search(pattern, words(name))]
        if len(found) == 1:
            return found[0]
    return None


def means_labels(name: str) -> bool:
    return bool(re.search(_LABELS, words(name.split("/")[-1])))


def number_named(name: str) -> int | None:
    """7 for `7`, `seven` or `Sevens`."""
    match = _NUMBER.fullmatch(name.lower())
    return _value(match) if match else None


def label_in(text: str) -> float:
    """7.0 for `7`, `7.0` or `seven`; NaN for any other word."""
    try:
        return float(text)
    except ValueError:
        number = number_named(text.strip())
        return math.nan if number is None else number


def plain_id(text: str) -> str:
    """`7` for `007` or `7.0`, which is what a spreadsheet or pandas makes of such ids."""
    return re.sub(r"^0*(\d+)(\.0*)?$", r"\1", text)


def numbers_in(names: Sequence[str]) -> list[int] | None:
    """[3, 5] for `train3` and `train5`, or `threes` and `fives`: names alike but for a number."""
    numbers, remainders = [], set()
    for name in map(words, names):
        if not (matches := list(_NUMBER.finditer(name))):
            return None
        numbers.append(_value(matches[-1]))
        remainders.add((name[: matches[-1].start()], name[matches[-1].end() :]))
    return numbers if len(remainders) == 1 and len(set(numbers)) == len(numbers) else None


def listed(things: Sequence[object]) -> str:
    more = f" and {len(things) - 8:,} more" if len(things) > 8 else ""
    return ", ".join(map(str, things[:8])) + more


def words(name: str) -> str:
    """`trainX_all` as `train x all`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


def _value(number: re.Match[str]) -> int:
    return int(number[1][:18]) if number[1] else _NUMERALS.index(number[2])
