"""What both weight files hold: facts about the network, and its arrays by name."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from pipeline.base.arrays import Floats
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.network.layers import (
    LAYERS,
    Dense,
    Layer,
    Shape,
    activation_layer,
    layer_from,
    no_weights,
)
from pipeline.network.model import Network

FORMAT_VERSION = 3

Facts = dict[str, Any]


def facts_of(network: Network) -> Facts:
    try:
        network.check()
    except ValueError as error:
        raise UserError(f"this network cannot be saved: {error}") from error
    if unknown := [layer.kind for layer in network.layers if layer.kind not in LAYERS]:
        raise UserError(f"this network cannot be saved: no file can hold a {unknown[0]} layer")
    return {
        "version": FORMAT_VERSION,
        "activations": network.activations,
        **asdict(network.preparation),
        "inputs": network.sizes[0],
        "layers": [layer.description() for layer in network.layers],
    }


def arrays_of(network: Network) -> dict[str, Floats]:
    """The arrays of one name are numbered from 0: `weights.0`, `biases.0`, `weights.1`."""
    counts: Counter[str] = Counter()
    return {
        key: getattr(layer, name) for layer in network.layers for name, key in _keys(layer, counts)
    }


def dense_layers(units: Sequence[int], activations: Sequence[str]) -> list[Facts]:
    """Describe a network that has only dense layers, each with its activation."""
    pairs = zip(units, activations, strict=True)
    layers = (layer for size, name in pairs for layer in (Dense(size), activation_layer(name)))
    return [layer.description() for layer in layers]


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(f"it has format {version}; upgrade digit-pipeline")


def network_from(facts: Facts, arrays: dict[str, Floats], sizes: Sequence[int]) -> Network:
    """The arrays may be flat. In formats 1 and 2, the layers follow from the weights' `sizes`."""
    facts, unused = _in_todays_format(facts, sizes), dict(arrays)
    layers, counts = [], Counter[str]()
    shape: Shape = (facts["inputs"],)
    for description in facts["layers"]:
        layer = layer_from(description)
        shape = layer.connect(shape, no_weights)
        for name, key in _keys(layer, counts):
            array, wanted = unused.pop(key), layer.array_shapes[name]
            if array.shape not in (wanted, (math.prod(wanted),)):
                raise ValueError(f"its {key} does not fit its layers")
            setattr(layer, name, array.reshape(wanted))
        layers.append(layer)
    if unused:
        raise ValueError(f"its {min(unused)} belongs to no layer")
    network = Network(layers, Preparation.from_json(facts))
    network.check()
    # Whatever is missing, left over or at odds with the rest shows here.
    found, expected = (json.loads(json.dumps(f)) for f in (facts, facts_of(network)))
    if wrong := [key for key in found | expected if found.get(key) != expected.get(key)]:
        raise ValueError(f"its entry {wrong[0]!r} does not agree with the rest")
    return network


def _in_todays_format(facts: Facts, sizes: Sequence[int]) -> Facts:
    version = facts["version"]
    if version == 1:
        stored = tuple(facts["input_range"]), facts["deskew"]
        facts = asdict(Preparation(math.isqrt(sizes[0]), *stored)) | facts
    if version in (1, 2):
        if len(sizes) != 1 + len(facts["activations"]):
            raise ValueError("it does not have one activation for each layer")
        layers = dense_layers(sizes[1:], facts["activations"])
        return facts | {"version": FORMAT_VERSION, "inputs": sizes[0], "layers": layers}
    return facts


def _keys(layer: Layer, counts: Counter[str]) -> Iterator[tuple[str, str]]:
    """Yield each array's name in the layer and in the file. `counts` has those that came before."""
    for name in layer.array_shapes:
        yield name, f"{name}.{counts[name]}"
        counts[name] += 1
