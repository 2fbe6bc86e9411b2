"""The files under `data.path`, seen through any zip, gzip, bzip2 or xz wrapping."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from pipeline.base.errors import UserError
from pipeline.datasets.limits import check_size

# By first bytes and not by name, because browsers unpack a .gz file and leave its name alone.
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True)
class Source:
    name: str  # relative to data.path
    open_raw: Callable[[], Any]

    @property
    def plain_name(self) -> PurePosixPath:
        """In lower case, and without `.gz` or the like."""
        return PurePosixPath(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower()))

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Whatever goes wrong while the file is open is reported against it."""
        try:
            with self.open_raw() as raw:
                head = raw.peek(64)
                unpack = next(
                    (f for magic, f in _UNPACKERS.items() if head.startswith(magic)), None
                )
                file = io.BufferedReader(_Limited(self.name, unpack(raw), raw)) if unpack else raw
                _refuse_stand_ins(self.name, file.peek(64)[:64])
                yield file
        except (UserError, MemoryError, PermissionError, FileNotFoundError, ImportError):
            raise
        except Exception as error:  # the libraries raise all manner of things on a damaged file
            detail = (str(error).splitlines() or [type(error).__name__])[0][:120]
            raise UserError(
                f"{self.name} is cut short, damaged or of another format ({detail}); fetch it again"
            ) from error


def find_sources(path: Path, open_archives: ExitStack) -> list[Source]:
    """In sorted order, without hidden files."""
    if path.is_dir():
        walk = os.walk(path, onerror=_raise, followlinks=True)
        files = {
            Path(folder, name).relative_to(path).as_posix(): Path(folder, name)
            for folder, _, names in _each_folder_once(walk)
            for name in names
            if not _is_hidden(name)
        }
    else:
        files = {path.name: path}
    sources = []
    for name, file in sorted(files.items()):
        source = Source(name, partial(open, file, "rb"))
        if name.lower().endswith(".zip"):
            sources += _members(source, file, open_archives)
        else:
            sources.append(source)
    return sources


def seekable(name: str, file: BinaryIO) -> BinaryIO:
    if isinstance(getattr(file, "raw", None), io.FileIO):
        return file
    copy = io.BytesIO()
    while block := file.read(2**20):
        check_size(name, copy.tell() + copy.write(block))
    copy.seek(0)
    return copy


def check_archive(name: str, archive: zipfile.ZipFile) -> None:
    """`zipfile` never gives more than a member declares, so the declared sizes can be trusted."""
    members = archive.infolist()
    check_size(name, sum(m.file_size for m in members), sum(m.compress_size for m in members))


def _members(source: Source, path: Path, open_archives: ExitStack) -> list[Source]:
    with source.open():
        archive = open_archives.enter_context(zipfile.ZipFile(path))
    check_archive(source.name, archive)
    return [
        Source(f"{source.name}/{name}", partial(archive.open, name))
        for name in sorted(archive.namelist())
        if not name.endswith("/") and not any(map(_is_hidden, PurePosixPath(name).parts))
    ]


def _each_folder_once(walk: Iterator[Any]) -> Iterator[Any]:
    """Leave out hidden folders, and links that lead back to a folder above."""
    for folder, inside, names in walk:
        above = {parent.resolve() for parent in Path(folder, "_").parents}
        inside[:] = [
            n for n in inside if not _is_hidden(n) and Path(folder, n).resolve() not in above
        ]
        yield folder, inside, names


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _raise(error: OSError) -> None:
    raise error


def _refuse_stand_ins(name: str, head: bytes) -> None:
    if not head:
        raise UserError(f"{name} is empty; fetch it again")
    if head.startswith(b"version https://git-lfs"):
        raise UserError(
            f"{name} is a Git LFS pointer, not the data; run `git lfs pull` where it came from"
        )
    if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        raise UserError(f"{name} is an HTML page, not the data; download the raw file instead")


class _Limited(io.RawIOBase):
    """Unpacked bytes, until they grow out of all proportion to the packed ones."""

    def __init__(self, name: str, unpacked: BinaryIO, packed: BinaryIO) -> None:
        self._name, self._unpacked, self._packed = name, unpacked, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._unpacked.read(min(len(buffer), 2**20))
        check_size(self._name, self._unpacked.tell(), self._packed.tell())
        buffer[: len(block)] = block
        return len(block)
