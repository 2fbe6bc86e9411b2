"""params.yaml and conf/ to params.resolved.yaml."""

from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.base.private_data import prepare_data_paths
from pipeline.base.workspace import Workspace
from pipeline.configuration.composing import compose, settings_from
from pipeline.configuration.explaining import explained_errors
from pipeline.configuration.params import read_params
from pipeline.configuration.provenance import Sources
from pipeline.settings.resolved import save_resolved
from pipeline.settings.schema import Settings
from pipeline.terminal.program import as_a_command


def configure(settings: Settings, workspace: Workspace) -> None:
    prepare_data_paths(settings.data.path, settings.data.own)
    for key, path in {"path": settings.data.path, "own": settings.data.own}.items():
        if path is not None and not (path and Path(path).exists()):
            advice = "; `dvc pull` fetches it" if Path(f"{path}.dvc").exists() else ""
            raise UserError(f"data.{key} is {path!r}, and there is no such file or folder{advice}")
    save_resolved(settings, workspace.results)


if __name__ == "__main__":
    with as_a_command(), explained_errors(Path()):
        params = read_params(Path())
        composed = compose(Path(), params)
        configure(settings_from(composed), Workspace())
        print(Sources(Path(), params.edits, composed).line())
