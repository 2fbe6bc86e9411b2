"""All the stages in one process."""

from pipeline.base.workspace import Workspace
from pipeline.settings.schema import Settings
from pipeline.stages.augment import augment
from pipeline.stages.convert import convert
from pipeline.stages.evaluate import evaluate
from pipeline.stages.export import export
from pipeline.stages.train import train


def run_stages(settings: Settings, workspace: Workspace) -> None:
    convert(settings.data, workspace)
    augment(settings.augment, workspace)
    run_from_training(settings, workspace)


def run_from_training(settings: Settings, workspace: Workspace) -> None:
    train(settings, workspace)
    evaluate(workspace)
    export(workspace)
