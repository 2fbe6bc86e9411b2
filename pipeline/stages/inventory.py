"""A list of the data's files with their hashes, which `convert` depends on in the data's place.

DVC's own view of a dependency would not do: it skips linked folders, and `dvc exp run` commits it.
"""

import os
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.files import existing_files, write_bytes
from pipeline.base.origin import hash_of_file
from pipeline.base.private_data import prepare_data_paths
from pipeline.base.workspace import Workspace
from pipeline.settings.resolved import load_resolved
from pipeline.settings.schema import Data
from pipeline.terminal.program import as_a_command


def inventory(data: Data, workspace: Workspace) -> None:
    paths = {key: path for key, path in {"path": data.path, "own": data.own}.items() if path}
    for key, path in paths.items():
        _refuse_overlap(key, Path(path), workspace)
        prepare_data_paths(path)
        if not Path(path).exists():
            raise UserError(
                f"data.{key} is {path!r}, and there is no such file or folder; "
                "if DVC holds it, run `dvc pull`"
            )
    write_bytes(workspace.inventory, listing(Path(), *paths.values()))


def listing(project: Path, *paths: str) -> bytes:
    lines = (
        f"{hash_of_file(file)}  {Path(path, file.relative_to(project / path)).as_posix()}\n"
        for path in paths
        for file in existing_files(project / path)
    )
    return os.fsencode("".join(lines))


def _refuse_overlap(key: str, path: Path, workspace: Workspace) -> None:
    """DVC deletes a stage's outputs before it runs the stage."""
    for output in (workspace.converted, workspace.augmented):
        one, other = path.resolve(), output.resolve()
        if one.is_relative_to(other) or other.is_relative_to(one):
            raise UserError(
                f"data.{key} overlaps {output}, which the pipeline overwrites; "
                "give the data a folder of its own, such as data/raw/mine"
            )


if __name__ == "__main__":
    with as_a_command():
        inventory(load_resolved().data, Workspace())
