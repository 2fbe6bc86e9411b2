"""Saving and loading either weight file. The binary one is safetensors, which other tools read."""

import json
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.network.model import Network
from pipeline.network.weights.contents import arrays_of, check_version, facts_of, network_from
from pipeline.network.weights.text_file import load_text, save_text

_KEY = "digit-pipeline"  # the only key, because safetensors does not keep several in order


def load_network(path: Path) -> Network:
    if not path.is_file():
        raise UserError(f"there is no weight file {path}; `dvc repro` makes one in models/")
    return (load_safetensors if _is_binary(path) else load_text)(path)


def save_network(network: Network, path: Path) -> None:
    (save_safetensors if _is_binary(path) else save_text)(network, path)


def _is_binary(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors"


def save_safetensors(network: Network, path: Path) -> None:
    metadata = {_KEY: json.dumps(facts_of(network))}
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    tensors = {name: np.array(values, order="C") for name, values in arrays_of(network).items()}
    write_bytes(path, safetensors.numpy.save(tensors, metadata))


def load_safetensors(path: Path) -> Network:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        check_version(facts["version"])
        count = sum(name.startswith("weights.") for name in arrays)
        shapes = [arrays[f"weights.{n}"].shape for n in range(count)]
        return network_from(facts, arrays, [shapes[0][0], *(shape[-1] for shape in shapes)])
    except KeyError as error:
        raise UserError(f"cannot read the weight file {path}: it has no {error}") from error
    except (safetensors.SafetensorError, IndexError, TypeError, UserError, ValueError) as error:
        raise UserError(f"cannot read the weight file {path}: {str(error)[:200]}") from error
