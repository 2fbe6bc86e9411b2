"""Where `digits collect` and the pad put the user's digits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.private_data import keep_copies, keep_out_of_git
from pipeline.configuration.composing import composed_settings


def own_folder() -> Path:
    """Return `data.own`, as `dvc repro` will see it."""
    own = composed_settings(Path()).data.own
    if not own or Path(own).is_file():
        raise UserError("to collect digits, set data.own in params.yaml to a folder")
    return Path(own)


@contextmanager
def adding_to(folder: Path) -> Iterator[None]:
    """What is added within this stays out of git and cannot be lost, even if adding stops."""
    try:
        yield
    finally:
        keep_out_of_git(folder)
        keep_copies(str(folder))
