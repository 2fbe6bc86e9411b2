"""`network.safetensors`: the weights in a binary format that other tools can read."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.preparation import Preparation
from pipeline.network.model import Network

FORMAT_VERSION = 2
_KEY = "digit-pipeline"  # the only key, because safetensors does not keep several in order


def save_safetensors(network: Network, path: Path) -> None:
    tensors = {f"weights.{n}": weights for n, weights in enumerate(network.weights)}
    tensors |= {f"biases.{n}": biases for n, biases in enumerate(network.biases)}
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    tensors = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
    facts = {"version": FORMAT_VERSION, "activations": network.activations}
    facts |= asdict(network.preparation)
    write_bytes(path, safetensors.numpy.save(tensors, {_KEY: json.dumps(facts)}))


def load_safetensors(path: Path) -> Network:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads((file.metadata() or {})[_KEY])
            if facts["version"] > FORMAT_VERSION:
                raise UserError(f"{path} has format {facts['version']}; upgrade digit-pipeline")
            layers = range(len(facts["activations"]))
            weights = tuple(file.get_tensor(f"weights.{n}") for n in layers)
            return Network(
                weights=weights,
                biases=tuple(file.get_tensor(f"biases.{n}") for n in layers),
                activations=tuple(facts["activations"]),
                preparation=_preparation(facts, len(weights[0])),
            )
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} is not a whole digit-pipeline weight file: {error}") from error


def _preparation(facts: dict[str, Any], inputs: int) -> Preparation:
    if facts["version"] == 1:
        return Preparation(math.isqrt(inputs), tuple(facts["input_range"]), bool(facts["deskew"]))
    return Preparation.from_json(facts)
