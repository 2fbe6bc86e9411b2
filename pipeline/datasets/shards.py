"""A set that is stored as several numbered files, as Hugging Face and others store one."""

import re
from collections import defaultdict
from collections.abc import Iterable

from pipeline.base.errors import UserError

# train-00000-of-00002.parquet, the same with a hash after it, or train/0000.parquet.
_SHARD = re.compile(r"[-_.](\d{1,6})-of-(\d{1,6})(?:-[0-9a-f]{8,})?|(?<![^/])(\d{4,6})(?=\.[a-z])")


def without_shard(name: str) -> str:
    return _SHARD.sub("", name)


def shard_number(name: str) -> int | None:
    match = _SHARD.search(name)
    return int(match[1] or match[3]) if match else None


def check_shards(names: Iterable[str]) -> None:
    """Without one of its files, a set would be scored or trained on in part."""
    sets = defaultdict(list)
    for name in names:
        if match := _SHARD.search(name):
            sets[without_shard(name)].append((int(match[1] or match[3]), int(match[2] or 0), name))
    for shards in sets.values():
        numbers, totals, files = zip(*sorted(shards), strict=True)
        first = 1 if numbers[0] and numbers[-1] == totals[0] else 0  # some count from 1
        expected = range(first, first + (max(totals) or numbers[-1] + 1))
        if missing := sorted(set(expected) - set(numbers)):
            raise UserError(
                f"shard {missing[0]} is missing from the set that has {files[0]}; fetch it, "
                "or set data.path to one file to use that alone"
            )
        if len(numbers) > len(expected):
            raise UserError(f"the set that has {files[0]} has a shard twice; remove the older one")
