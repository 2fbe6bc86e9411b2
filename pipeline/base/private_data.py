"""Users' data stays out of git, outlives DVC's checkouts, and reaches DVC's temporary projects."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.base.errors import UserError
from pipeline.base.files import existing_files
from pipeline.base.git import GitError, git, git_paths
from pipeline.base.workspace import OWN_FOLDER

_KEPT = Path("data/kept.jsonl")  # the path and the MD5 of each file that `keep_copies` has seen


def prepare_data_paths(*paths: str | None) -> None:
    """Call this before anything looks at `data.path` and `data.own`."""
    project = _real_project()
    for path in map(Path, filter(None, paths)):
        if project != Path.cwd().resolve() and not path.is_absolute():
            if Path(os.path.normpath(path)).is_relative_to(".."):
                raise UserError(
                    f"a queued or temporary experiment runs in another folder, where {path} leads "
                    f"elsewhere; give it in full, as {(project / path).resolve()}"
                )
            copy_missing(project / path, path)
        keep_out_of_git(project / path)
        if path == OWN_FOLDER and not os.path.lexists(path) and not Path(f"{path}.dvc").exists():
            # A clone lacks it, because `dvc add` refuses a folder of which git holds any file.
            path.mkdir(parents=True, exist_ok=True)
            (path / ".keep").touch()  # or git would remove the folder with a branch's last file


def _real_project() -> Path:
    """A queued or temporary experiment runs in a copy of what git holds, under DVC_ROOT/.dvc."""
    here, project = Path.cwd().resolve(), Path(os.environ.get("DVC_ROOT", ".")).resolve()
    return project if here.is_relative_to(project / ".dvc") else here


def copy_missing(source: Path, target: Path) -> None:
    """Copy from a file to a file, or from a folder to a folder."""
    for file in existing_files(source):
        copy = target / file.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def keep_out_of_git(path: Path) -> None:
    """.gitignore covers data/. Any other place goes into this clone's own list of exclusions."""
    path, project = path.resolve(), _real_project()
    if path.is_relative_to(project / "data") or project.is_relative_to(path):
        return
    # Without git, a repository, or a path inside that repository, there is nothing to do.
    with suppress(GitError):
        offered = "ls-files", "--others", "--exclude-standard", "--", path
        if not git("--literal-pathspecs", *offered, folder=project):
            return
        top = Path(git("rev-parse", "--show-toplevel", folder=project)).resolve()
        pattern = "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", path.relative_to(top).as_posix())
        exclusions = project / git("rev-parse", "--git-path", "info/exclude", folder=project)
        exclusions.parent.mkdir(exist_ok=True)
        with exclusions.open("ab") as file:
            file.write(os.fsencode(f"\n{pattern}\n"))


def keep_copies(*paths: str | None) -> None:
    """Put into DVC's cache each file in the project that git does not hold.

    `dvc exp apply` and `dvc checkout --force` delete whatever has been put into a folder since its
    last `dvc add`. `lost_files` finds it again.
    """
    project = _real_project()
    found = {file.resolve() for path in paths if path for file in existing_files(project / path)}
    names = {f.relative_to(project).as_posix() for f in found if f.is_relative_to(project)}
    if not (names and (project / ".dvc").is_dir()):
        return
    try:
        names -= set(git_paths("ls-files", folder=project))
    except GitError:  # then DVC can do nothing here either
        return
    if not names:
        return
    cache, known = _cache_of(project), set(_kept(project))
    (project / _KEPT).parent.mkdir(exist_ok=True)
    with (project / _KEPT).open("a", 1, "utf-8") as kept:
        for name in sorted(names):
            md5 = _md5(project / name)
            if not cache.exists(md5):
                cache.add(str(project / name), cache.fs, md5)
            if (name, md5) not in known:
                kept.write(f"{json.dumps([name, md5])}\n")


def lost_files() -> Iterator[tuple[str, Path]]:
    """Yield the name and the kept copy of each file that is gone or changed, the latest first."""
    cache = _cache_of(Path())
    for name, md5 in reversed(_kept(Path())):
        if not (Path(name).is_file() and _md5(Path(name)) == md5) and cache.exists(md5):
            yield name, Path(cache.oid_to_path(md5))


def _kept(project: Path) -> list[tuple[str, str]]:
    entries: list[tuple[str, str]] = []
    with suppress(FileNotFoundError):
        for line in (project / _KEPT).read_text("utf-8").splitlines():
            with suppress(ValueError):  # a kill may have cut it short
                name, md5 = json.loads(line)
                entries.append((name, md5))
    return entries


def _cache_of(project: Path) -> Any:
    from dvc.repo import Repo  # late, because importing DVC is slow

    with Repo(str(project), uninitialized=True) as repo:
        return repo.cache.local


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
