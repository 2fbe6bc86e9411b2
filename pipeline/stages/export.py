"""The network as text."""

from pipeline.base.workspace import Workspace
from pipeline.network.weights.storage import load_safetensors
from pipeline.network.weights.text_file import save_text
from pipeline.terminal.program import as_a_command


def export(workspace: Workspace) -> None:
    network, path = load_safetensors(workspace.network), workspace.network.with_suffix(".txt")
    save_text(network, path)
    print(f"Wrote the {'-'.join(map(str, network.sizes))} network to {path}")


if __name__ == "__main__":
    with as_a_command():
        export(Workspace())
