"""Where `digits collect` and the pad put the user's digits."""

from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.private_data import prepare_data_paths
from pipeline.configuration.composing import composed_settings
from pipeline.datasets.collection import Filed, add_to
from pipeline.reader.reading import Found


def own_folder() -> Path:
    """`data.own`, as `dvc repro` will see it."""
    own = composed_settings(Path()).data.own
    if not own or Path(own).is_file():
        raise UserError("to collect digits, set data.own in params.yaml to a folder")
    return Path(own)


def add_privately(folder: Path, digits: list[Found], labels: list[int]) -> Filed:
    filed = add_to(folder, digits, labels)
    prepare_data_paths(str(folder))  # which keeps them out of git
    return filed
