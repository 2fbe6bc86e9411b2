"""Other programs: running DVC, and printing commands for the user to paste."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from pipeline.base.git import environment


def for_shell(words: list[str]) -> str:
    """Join the words, in double quotes where those are safe, since Windows takes them too."""

    def quoted(word: str) -> str:
        if re.fullmatch(r"[\w./:=+-]+", word):
            return word
        return shlex.quote(word) if re.search(r'["$`!]|\\(\\|\n|$)', word) else f'"{word}"'

    return " ".join(map(quoted, words))


def dvc(*arguments: str, folder: Path = Path(), **variables: str) -> bool:
    """Say whether DVC succeeded. Its stages get this very Python, whatever is on PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    sys.stdout.flush()
    command = [sys.executable, "-m", "dvc", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment() | {"PATH": path} | variables)
    return not done.returncode
