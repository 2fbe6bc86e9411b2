"""Users' data stays out of git, and still reaches DVC's temporary copies of the project."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.git import GitError, git


def prepare_data_paths(*paths: str | None) -> None:
    """Call this before anything looks at `data.path` and `data.own`."""
    # A queued or temporary experiment runs in a copy of what git holds, under DVC_ROOT/.dvc.
    project = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    in_a_copy = Path.cwd().resolve().is_relative_to(project / ".dvc")
    for path in map(Path, filter(None, paths)):
        if not in_a_copy:
            _keep_out_of_git(path)
        elif not path.is_absolute():
            if Path(os.path.normpath(path)).is_relative_to(".."):
                raise UserError(
                    f"a queued or temporary experiment runs in another folder, where {path} leads "
                    f"elsewhere; give it in full, as {(project / path).resolve()}"
                )
            copy_missing(project / path, path)


def copy_missing(source: Path, target: Path) -> None:
    """From a file to a file, or a folder to a folder."""
    for file in files_under(source):
        copy = target / file.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def files_under(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """In sorted order, without hidden ones, and through links unless they lead back `above`."""
    if path.is_file():
        yield path
    elif path.is_dir() and (folder := path.resolve()) not in above:
        for name in sorted(os.listdir(path)):
            if not name.startswith("."):
                yield from files_under(path / name, above | {folder})


def _keep_out_of_git(path: Path) -> None:
    """.gitignore covers data/. Any other place goes into this clone's own list of exclusions."""
    path, here = path.resolve(), Path.cwd().resolve()
    if path.is_relative_to(here / "data") or here.is_relative_to(path):
        return
    # Without git, a repository, or a path inside that repository, there is nothing to do.
    with suppress(GitError):
        if not git("--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--", path):
            return
        place = path.relative_to(Path(git("rev-parse", "--show-toplevel")).resolve())
        pattern = "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", place.as_posix())
        exclusions = Path(git("rev-parse", "--git-path", "info/exclude"))
        exclusions.parent.mkdir(exist_ok=True)
        with exclusions.open("ab") as file:
            file.write(os.fsencode(f"\n{pattern}\n"))
