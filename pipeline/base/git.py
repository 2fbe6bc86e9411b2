"""Running git."""

import os
import subprocess
from pathlib import Path

from pipeline.base.errors import UserError


class GitError(UserError):
    """git is missing, or it refused."""


def git(*arguments: str | Path, folder: Path = Path()) -> str:
    """What it prints, less the last line ending."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    except FileNotFoundError as error:
        raise GitError("this needs git, which is not installed") from error
    if done.returncode:
        raise GitError(f"git says: {os.fsdecode(done.stderr or done.stdout).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def git_paths(command: str, *arguments: str, folder: Path = Path()) -> list[str]:
    """The names that a command lists, whatever letters they have."""
    return git(command, "-z", *arguments, folder=folder).split("\0")[:-1]


def git_succeeds(*arguments: str, folder: Path = Path()) -> bool:
    try:
        git(*arguments, folder=folder)
    except GitError:
        return False
    return True
