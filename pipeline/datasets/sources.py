"""One file, wherever it is kept, seen through any gzip, bzip2 or xz wrapping."""

import bz2
import gzip
import io
import lzma
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from pipeline.base.errors import UserError
from pipeline.datasets.limits import check_size
from pipeline.datasets.names import PICTURE_SUFFIX

# By first bytes and not by name, because browsers unpack a .gz file and leave its name alone.
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True)
class Source:
    name: str  # relative to data.path
    open_raw: Callable[[], Any]

    @classmethod
    def on_disk(cls, name: str, path: str | os.PathLike[str]) -> "Source":
        return cls(name, partial(open, path, "rb"))

    @classmethod
    def in_memory(cls, name: str, content: bytes) -> "Source":
        return cls(name, lambda: io.BufferedReader(io.BytesIO(content)))

    @cached_property
    def plain_name(self) -> PurePosixPath:
        """In lower case, and without `.gz` or the like."""
        return PurePosixPath(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower()))

    @property
    def is_picture(self) -> bool:
        return bool(re.fullmatch(PICTURE_SUFFIX, self.plain_name.suffix))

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
                if _is_plain(file):
                    check_size(self.name, os.fstat(file.fileno()).st_size)
                yield file
        except (UserError, MemoryError, PermissionError, FileNotFoundError, ImportError):
            raise
        except Exception as error:  # the libraries raise all manner of things on a damaged file
            detail = (str(error).splitlines() or [type(error).__name__])[0][:120]
            raise UserError(
                f"{self.name} is cut short, damaged or of another format ({detail}); fetch it again"
            ) from error


def seekable(name: str, file: BinaryIO) -> BinaryIO:
    if _is_plain(file):
        return file
    copy = io.BytesIO()
    while block := file.read(2**20):
        check_size(name, copy.tell() + copy.write(block))
    copy.seek(0)
    return copy


def _is_plain(file: BinaryIO) -> bool:
    return isinstance(getattr(file, "raw", None), io.FileIO)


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
