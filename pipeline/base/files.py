"""Writing files safely, and listing the files in a folder."""

import csv
import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

_STDOUT = 1


def partial_path(path: Path) -> Path:
    """Return a fixed name, so that the next run overwrites whatever a killed one leaves."""
    return path.with_name(path.name + ".partial")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole, and on the disk.

    A link is followed. A pipe or a device cannot be replaced, so it is written into.
    """
    try:
        with _open_stream(path) if is_stream(path) else _replacing(path) as file:
            yield file
    except BrokenPipeError:  # the reader has seen enough, which needs no message
        raise
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error


def is_stream(path: Path) -> bool:
    """Say whether it is a pipe, a device, or the file that this program is printing to."""
    return path.exists() and not path.is_dir() and (not path.is_file() or _is_stdout(path))


def _is_stdout(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(_STDOUT))
    except OSError:  # it is closed
        return False


def _open_stream(path: Path) -> BinaryIO:
    if not _is_stdout(path):
        return path.open("wb")
    sys.stdout.flush()
    return open(_STDOUT, "wb", closefd=False)  # opening it by name would empty a `>> file`


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise OSError("it is a folder; name a file")
    if target.is_symlink():
        raise OSError("its links go round in a circle")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError("it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(target)
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def write_json(path: Path, value: Any) -> None:
    """Write a dict with an entry on each line, or a list with a record on each line."""
    if isinstance(value, list):
        text = "[\n" + ",\n".join(f"  {json.dumps(row, allow_nan=False)}" for row in value) + "\n]"
    else:
        text = json.dumps(value, indent=2, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    write_bytes(path, text.getvalue().encode())


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell


def files_under(path: Path) -> dict[str, Path]:
    """Return the files by their names from there, in sorted order. Links are followed."""
    if not path.is_dir():
        return {path.name: path}
    files = {}
    for folder, inside, names in os.walk(path, onerror=_raise, followlinks=True):
        above = {parent.resolve() for parent in Path(folder, "_").parents}  # a link may lead back
        inside[:] = [n for n in inside if is_shown(n) and Path(folder, n).resolve() not in above]
        for file in (Path(folder, name) for name in names if is_shown(name)):
            files[file.relative_to(path).as_posix()] = file
    return dict(sorted(files.items()))


def existing_files(path: Path) -> list[Path]:
    """Return the files under a path that may be missing, without links that lead nowhere."""
    return [file for file in files_under(path).values() if file.is_file()]


def is_shown(name: str) -> bool:
    """Say whether a file is the user's own, and not one that a system or an editor left."""
    litter = name.lower() in ("__macosx", "thumbs.db", "desktop.ini")
    return not (litter or name.startswith((".", "~$")))


def _raise(error: OSError) -> None:
    raise error
