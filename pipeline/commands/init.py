"""Writes a new project: the files to work with, with git and DVC ready and a first commit."""

import os
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

import yaml

from pipeline.base.errors import UserError
from pipeline.base.git import GitError, git, git_succeeds
from pipeline.configuration.recipes import PACKAGE, PROJECT_FILES

_STAND_IN = "-c", "user.name=digit-pipeline", "-c", "user.email=digit-pipeline@localhost"


def run(folder: Path) -> None:
    files = _project_files()
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not installed")
    _refuse_to_overwrite(folder, [Path(".git"), *files, *_outputs(files)])
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    try:
        git("init", "--initial-branch=main", folder=folder)
        git("add", "--force", "--", *files, folder=folder)
        # `dvc metrics diff` compares with the last commit, so there must be one.
        author = () if git_succeeds("var", "GIT_AUTHOR_IDENT", folder=folder) else _STAND_IN
        git(*author, "commit", "--message", "Start a digit pipeline", folder=folder)
    except GitError as error:
        raise UserError(f"the files are in {folder}, but are not committed; {error}") from error
    print(f"Wrote a project to {folder}. Go there and run `dvc repro`.")


def _project_files() -> dict[Path, Path]:
    """Return each file's place in a project, and where it is now."""
    manifest = tomllib.loads((PROJECT_FILES / "pyproject.toml").read_text("utf-8"))
    files = {Path("README.md"): Path(__file__).with_name("init_readme.md")}
    for name in manifest["tool"]["hatch"]["build"]["targets"]["sdist"]["only-include"]:
        root = PACKAGE.parent if name == PACKAGE.name else PROJECT_FILES
        for path in [root / name, *(root / name).rglob("*")]:
            place = path.relative_to(root)
            unwanted = "__pycache__" in place.parts or place.is_relative_to("pipeline/project")
            if path.is_file() and not unwanted:
                files[place] = path
    return files


def _outputs(files: dict[Path, Path]) -> Iterator[Path]:
    """Return what the stages write. DVC deletes whatever has such a name before it runs them."""
    for stage in yaml.safe_load(files[Path("dvc.yaml")].read_bytes())["stages"].values():
        for output in stage["outs"]:
            yield Path(output if isinstance(output, str) else next(iter(output)))
    yield Path("studies/figures")


def _refuse_to_overwrite(folder: Path, names: list[Path]) -> None:
    taken = [folder / name for name in names if os.path.lexists(folder / name)]
    folders = {folder / parent for name in names for parent in name.parents}
    taken += sorted(path for path in folders if os.path.lexists(path) and not path.is_dir())
    if taken:
        raise UserError(f"{taken[0]} already exists, so nothing was written; choose a new folder")
