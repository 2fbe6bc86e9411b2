"""params.yaml and conf/ to params.resolved.yaml."""

from pathlib import Path

from pipeline.base.errors import UserError, reported_in_one_line
from pipeline.base.workspace import Workspace
from pipeline.configuration.composing import composed_settings
from pipeline.configuration.resolved import save_resolved
from pipeline.settings import Settings


def configure(settings: Settings, workspace: Workspace) -> None:
    if not settings.data.path or not Path(settings.data.path).exists():
        raise UserError(f"data.path is {settings.data.path!r}, and there is no such file or folder")
    save_resolved(settings, workspace.results)


if __name__ == "__main__":
    with reported_in_one_line():
        configure(composed_settings(Path()), Workspace())
