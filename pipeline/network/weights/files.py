"""Either weight file, by its name."""

from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.network.model import Network
from pipeline.network.weights.binary_file import load_safetensors, save_safetensors
from pipeline.network.weights.text_file import load_text, save_text


def load_network(path: Path) -> Network:
    if not path.is_file():
        raise UserError(f"there is no weight file {path}; `dvc repro` makes one in models/")
    return (load_safetensors if _is_binary(path) else load_text)(path)


def save_network(network: Network, path: Path) -> None:
    (save_safetensors if _is_binary(path) else save_text)(network, path)


def _is_binary(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors"
