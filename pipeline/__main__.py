"""The Hydra app: `python -m pipeline [-m] KEY=VALUE...`, from anywhere inside a project."""

import sys
from pathlib import Path


def main() -> None:
    here = Path.cwd()
    project = next(filter(_is_a_project, [here, *here.parents]), here)
    if project != here:
        # Python has found an installed `pipeline`, but the project's own may have been edited.
        sys.path[:] = [str(project), *(folder for folder in sys.path if folder != str(here))]
        del sys.modules["pipeline"]
    from pipeline.terminal.program import as_a_command

    with as_a_command():
        from pipeline.sweeps.app import run_app

        run_app(project)


def _is_a_project(folder: Path) -> bool:
    return (folder / "params.yaml").is_file() and (folder / "conf/recipe").is_dir()


if __name__ == "__main__":
    main()
