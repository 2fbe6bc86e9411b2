"""Brings back data that a run has used, or that was collected, and that is gone or changed."""

import filecmp
from itertools import count
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.private_data import lost_files
from pipeline.base.workspace import Workspace


def run() -> None:
    """Nothing goes back to its place, because the user may have deleted it on purpose."""
    if not Path(".dvc").is_dir():
        raise UserError("there is no .dvc here; run this in the project's folder")
    folder, found = Workspace().data / "recovered", 0
    for name, copy in lost_files():
        path, numbers = folder / name, count(2)
        while path.exists() and not filecmp.cmp(path, copy, shallow=False):
            path = (folder / name).with_stem(f"{Path(name).stem} ({next(numbers)})")
        write_bytes(path, copy.read_bytes())
        found += 1
    if found:
        print(f"Recovered {found:,} to {folder}, under their old paths. Move back what you want.")
    else:
        print("DVC's cache holds no data that is gone or changed.")
