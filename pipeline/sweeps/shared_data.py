"""Jobs with the same data settings convert and augment once, even when they run at once."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from pipeline.base.files import write_bytes
from pipeline.base.workspace import Workspace
from pipeline.settings.schema import Settings
from pipeline.stages.augment import augment
from pipeline.stages.configure import configure
from pipeline.stages.convert import convert
from pipeline.stages.everything import run_from_training


def run_on_shared_data(settings: Settings, results: Path, shared: Path) -> None:
    data, augmented = shared / _name_for(settings.data), _name_for(settings.augment)
    workspace, sheet = Workspace(results, data, augmented_name=augmented), data / "examples.png"

    def convert_for_all() -> None:
        convert(settings.data, workspace)
        write_bytes(sheet, workspace.examples.read_bytes())

    configure(settings, workspace)
    _once(workspace.converted, convert_for_all)
    write_bytes(workspace.examples, sheet.read_bytes())
    _once(workspace.augmented, lambda: augment(settings.augment, workspace))
    run_from_training(settings, workspace)


def _name_for(section: object) -> str:
    return hashlib.sha256(repr(section).encode()).hexdigest()[:16]


def _once(folder: Path, fill: Callable[[], None]) -> None:
    """The first job to come fills the folder while the others wait. If it dies, the next does."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "done").exists():
            fill()
            (folder / "done").touch()
