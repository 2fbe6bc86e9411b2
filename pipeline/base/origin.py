"""What made a result: the settings, and hashes of the data, the code and the weights.

Each stage leaves an origin.json beside its output, with what it used itself and what it found
beside its inputs. So metrics/origin.json stays true, whichever stages have run or failed since.
"""

import hashlib
import json
import re
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.base.files import write_json

Origin = dict[str, Any]

_FILE = "origin.json"
_PACKAGE = Path(__file__).parents[1]
# Strings are matched so that a # inside one stays. Python's own parser would be no help: it is
# slow, and what it returns changes from version to version.
_COMMENT_OR_STRING = re.compile(
    r'''^[ ]*""".*?"""  |  \#[^\n]*  |  (?P<string> ("""|["']) (?:\\.|[^\\])*? \2 )''',
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def save_origin(folder: Path, *parts: Origin) -> None:
    """Sections of the same name, such as `settings`, are joined."""
    origin: Origin = {}
    for part in parts:
        for name, value in part.items():
            origin[name] = origin.get(name, {}) | value if isinstance(value, dict) else value
    write_json(folder / _FILE, origin)


def save_data_settings(data: Any, folder: Path) -> None:
    """Only `evaluate` reads these, so the same digits from another file retrain nothing."""
    save_origin(folder, {"settings": {"data": asdict(data)}})


def load_origin(folder: Path) -> Origin:
    """Return the folder's origin, which is empty if no stage wrote its files."""
    path = folder / _FILE
    return json.loads(path.read_bytes()) if path.exists() else {}


def hash_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_of_json(value: Any) -> str:
    """Return a hash that is the same before a value is saved and after it is read back."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@cache
def hashes_of_code(*names: str) -> dict[str, str]:
    """Return a hash for each of these files and folders in the package."""
    hashes = {}
    for name in names:
        path = _PACKAGE / name
        files = sorted(path.rglob("*.py"), key=Path.as_posix) if path.is_dir() else [path]
        sources = [file.read_text("utf-8") for file in files if not file.name.startswith(".")]
        hashes[name] = hash_of_json(list(map(without_comments, sources)))
    return hashes


def without_comments(source: str) -> list[str]:
    """Return the lines of Python source, less its comments, docstrings and blank lines."""
    code = _COMMENT_OR_STRING.sub(lambda found: found["string"] or "", source)
    return [line.rstrip() for line in code.splitlines() if line.strip()]


@cache
def source_digest(*folders: str) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for source in sorted((Path(__file__).parents[1] / folder).rglob("*.py")):
            digest.update(source.name.encode() + source.read_bytes())
    return digest.hexdigest()
