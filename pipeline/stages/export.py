"""The network as text."""

from pipeline.base.workspace import Workspace
from pipeline.terminal.program import as_a_command
from pipeline.weights.binary_file import load_safetensors
from pipeline.weights.text_file import save_text


def export(workspace: Workspace) -> None:
    network, path = load_safetensors(workspace.network), workspace.network.with_suffix(".txt")
    save_text(network, path)
    print(f"Wrote the {'-'.join(map(str, network.sizes))} network to {path}")


if __name__ == "__main__":
    with as_a_command():
        export(Workspace())
