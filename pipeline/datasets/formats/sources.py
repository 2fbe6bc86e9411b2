"""The files under a path. An archive counts as a folder, and a packed file as its content."""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from pipeline.base.errors import UserError
from pipeline.base.files import files_under, is_shown
from pipeline.datasets.limits import check_size
from pipeline.datasets.names import PICTURE_SUFFIX

# By first bytes and not by name, because browsers unpack a .gz file and leave its name alone.
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ENCRYPTED = 1  # a bit in a member's flags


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
        """Return the name in lower case, and without `.gz` or the like."""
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


def find_sources(path: Path) -> list[Source]:
    """Return the files in sorted order, without hidden ones."""
    sources = []
    for name, file in files_under(path).items():
        source = Source.on_disk(name, file)
        if name.lower().endswith(".zip"):
            sources += _zip_members(source, file)
        elif source.plain_name.suffix in (".tar", ".tgz", ".tbz2", ".txz"):
            sources += _tar_members(source)
        else:
            sources.append(source)
    return sources


def check_zip(name: str, archive: zipfile.ZipFile) -> None:
    """`zipfile` never gives more than a member declares, so the declared sizes can be trusted."""
    members = archive.infolist()
    check_size(name, sum(m.file_size for m in members), sum(m.compress_size for m in members))
    if any(m.flag_bits & _ENCRYPTED or m.compress_type not in _ZIP_METHODS for m in members):
        raise UserError(f"{name} has a password or an unusual compression; unpack it first")


def _zip_members(source: Source, path: Path) -> list[Source]:
    with source.open():
        archive = zipfile.ZipFile(path)  # it closes when the last of its members is dropped
    check_zip(source.name, archive)
    # PowerShell writes backslashes. Of two members with one name, the later is the newer.
    members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    return [
        Source(f"{source.name}/{name}", partial(archive.open, members[name]))
        for name in sorted(members)
        if not name.endswith("/") and all(map(is_shown, PurePosixPath(name).parts))
    ]


def _tar_members(source: Source) -> list[Source]:
    """Unpack it into memory, because a packed tar file can only be read from start to end."""
    contents, links, size = dict[str, bytes](), {}, 0
    with source.open() as file, tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            name, size = posixpath.normpath(member.name), size + member.size
            check_size(source.name, size)
            if member.isfile() and (content := archive.extractfile(member)):
                contents[name] = content.read()
            elif member.islnk():
                contents[name] = contents[posixpath.normpath(member.linkname)]
            elif member.issym():
                links[name] = posixpath.normpath(posixpath.join(name, "..", member.linkname))
        # `tarfile` takes a cut between two members for the end, which has two empty blocks.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise ValueError("its end is missing")
    for name, target in links.items():
        if target in contents:
            contents[name] = contents[target]
        elif is_shown(posixpath.basename(name)):
            raise UserError(f"{source.name}/{name} is a link to no file in it; unpack it first")
    shown = {n: contents[n] for n in sorted(contents) if all(map(is_shown, n.split("/")))}
    check_size(source.name, sum(map(len, shown.values())))
    return [Source.in_memory(f"{source.name}/{name}", content) for name, content in shown.items()]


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
