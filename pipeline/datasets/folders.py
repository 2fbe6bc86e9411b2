"""The files under a path. A zip or tar archive counts as a folder."""

import os
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from pipeline.base.errors import UserError
from pipeline.datasets.limits import check_size
from pipeline.datasets.sources import Source

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ENCRYPTED = 1  # a bit in a member's flags


def find_sources(path: Path) -> list[Source]:
    """In sorted order, without hidden files."""
    sources = []
    for name, file in files_under(path).items():
        source = Source.on_disk(name, file)
        if name.lower().endswith(".zip"):
            sources += _zip_members(source, file)
        elif source.plain_name.suffix in (".tar", ".tgz", ".tbz2", ".txz"):
            sources += sorted(_tar_members(source), key=lambda member: member.name)
        else:
            sources.append(source)
    return sources


def files_under(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {path.name: path}
    files = {}
    for folder, inside, names in os.walk(path, onerror=_raise, followlinks=True):
        above = {parent.resolve() for parent in Path(folder, "_").parents}  # a link may lead back
        inside[:] = [n for n in inside if _is_shown(n) and Path(folder, n).resolve() not in above]
        for file in (Path(folder, name) for name in names if _is_shown(name)):
            files[file.relative_to(path).as_posix()] = file
    return dict(sorted(files.items()))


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
    return [
        Source(f"{source.name}/{name}", partial(archive.open, name))
        for name in sorted(archive.namelist())
        if not name.endswith("/") and all(map(_is_shown, PurePosixPath(name).parts))
    ]


def _tar_members(source: Source) -> Iterator[Source]:
    """Held in memory, because a packed tar file can only be read from start to end."""
    size = 0
    with source.open() as file, tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            path, size = PurePosixPath(member.name), size + member.size
            check_size(source.name, size)
            is_wanted = member.isfile() and all(map(_is_shown, path.parts))
            if is_wanted and (content := archive.extractfile(member)):
                yield Source.in_memory(f"{source.name}/{path}", content.read())
        # `tarfile` takes a cut between two members for the end, which has two empty blocks.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise ValueError("its end is missing")


def _is_shown(name: str) -> bool:
    litter = name.lower() in ("__macosx", "thumbs.db", "desktop.ini")
    return not (litter or name.startswith((".", "~$")))


def _raise(error: OSError) -> None:
    raise error
