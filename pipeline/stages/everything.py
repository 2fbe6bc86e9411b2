"""All the stages in one process."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.base.workspace import Workspace
from pipeline.settings import Settings
from pipeline.stages.augment import augment
from pipeline.stages.configure import configure
from pipeline.stages.convert import convert
from pipeline.stages.evaluate import evaluate
from pipeline.stages.export import export
from pipeline.stages.train import train


def run_in_folder(settings: Settings, results: Path) -> None:
    """The .npy files are not kept: they would be 200 MB for each job of a sweep."""
    with TemporaryDirectory(prefix="digit-pipeline-") as scratch:
        workspace = Workspace(results, Path(scratch))
        configure(settings, workspace)
        run_stages(settings, workspace)


def run_stages(settings: Settings, workspace: Workspace) -> None:
    convert(settings.data, workspace)
    augment(settings.augment, workspace)
    train(settings.model, settings.train, settings.warp, settings.seed, workspace)
    evaluate(workspace)
    export(workspace)
