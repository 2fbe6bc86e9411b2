"""Running DVC from a command."""

import os
import subprocess
import sys
from pathlib import Path

from pipeline.base.git import environment


def dvc(*arguments: str, folder: Path = Path(), **variables: str) -> bool:
    """Whether it succeeded. Its stages get this very Python, whatever is on PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    sys.stdout.flush()
    command = [sys.executable, "-m", "dvc", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment() | {"PATH": path} | variables)
    return not done.returncode
