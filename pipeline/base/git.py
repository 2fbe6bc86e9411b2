"""Running git."""

import os
import subprocess
from pathlib import Path

from pipeline.base.errors import UserError

# A hook is told where its repository is. Passed on, that would point every other folder there too.
_PLACES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_IMPLICIT_WORK_TREE", "GIT_PREFIX", "GIT_SHALLOW_FILE",
)  # fmt: skip


class GitError(UserError):
    """git is missing, or it refused."""


def environment() -> dict[str, str]:
    """Return this one, so that git and DVC find the repository from their working folder."""
    return {name: value for name, value in os.environ.items() if name not in _PLACES}


def git_bytes(*arguments: str | Path, folder: Path = Path(), **variables: str) -> bytes:
    command = ["git", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment() | variables, capture_output=True
        )
    except FileNotFoundError as error:
        raise GitError("this needs git, which is not installed") from error
    if done.returncode:
        raise GitError(f"git says: {os.fsdecode(done.stderr or done.stdout).strip()}")
    return done.stdout


def git(*arguments: str | Path, folder: Path = Path(), **variables: str) -> str:
    """Return what it prints, less the last line ending."""
    return os.fsdecode(git_bytes(*arguments, folder=folder, **variables)).removesuffix("\n")


def git_paths(command: str, *arguments: str, folder: Path = Path()) -> list[str]:
    """Return the names that a command lists, whatever letters they have."""
    return git(command, "-z", *arguments, folder=folder).split("\0")[:-1]


def git_succeeds(*arguments: str, folder: Path = Path()) -> bool:
    try:
        git(*arguments, folder=folder)
    except GitError:
        return False
    return True
