"""`network.txt`: BPNetwork's text layout, followed by what that layout leaves out."""

import json
import math
from collections import defaultdict
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.errors import UserError
from pipeline.base.files import atomic_write
from pipeline.network.model import Network
from pipeline.network.weights.contents import (
    Facts,
    arrays_of,
    check_version,
    dense_layers,
    facts_of,
    network_from,
)

_MARKER = "digit-pipeline"
_NUMBER = "%#.9g "  # nine digits restore any float32; the point tells a weight from a size
_BPNETWORK = {
    "version": 1,
    "activations": ["sigmoid", "sigmoid"],
    "input_range": [0.0, 255 / 256],
    "deskew": False,
}


def save_text(network: Network, path: Path) -> None:
    facts, arrays = facts_of(network), arrays_of(network)
    with atomic_write(path) as file:
        if _fits_bpnetworks_layout(network, facts):
            *hidden, output = (arrays.pop(f"weights.{n}") for n in range(len(network.weights)))
            file.write("".join(f"{size}\n" for size in network.sizes).encode())
            for rows in [*hidden, output.reshape(1, -1)]:
                file.writelines(f"{_numbers(row)}\n".encode() for row in rows)
                file.write(b"\n")
        low, high = facts.pop("input_range")
        lines = [
            f"{_MARKER} {facts.pop('version')}",
            f"activations {' '.join(facts.pop('activations'))}",
            f"input_range {low} {high}",
            f"deskew {'yes' if facts.pop('deskew') else 'no'}",
            *(f"{name} {json.dumps(value)}" for name, value in facts.items()),
            *(f"{key.rpartition('.')[0]} {_numbers(a.ravel())}" for key, a in arrays.items()),
            "end",
        ]
        file.writelines(f"{line}\n".encode() for line in lines)


def load_text(path: Path) -> Network:
    """Read a file from `save_text` or from BPNetwork."""
    try:
        body, marker, rest = path.read_text("utf-8-sig").partition(_MARKER)
        if not marker:
            return _as_bpnetwork(body)
        return _with_additions(body, rest.strip().splitlines())
    except KeyError as error:
        raise UserError(f"cannot read the weight file {path}: it has no line {error}") from error
    except (IndexError, TypeError, UserError, ValueError) as error:
        raise UserError(f"cannot read the weight file {path}: {str(error)[:200]}") from error


def _fits_bpnetworks_layout(network: Network, facts: Facts) -> bool:
    units, activations = network.sizes[1:], network.activations
    return len(units) == len(activations) and facts["layers"] == dense_layers(units, activations)


def _numbers(values: Floats) -> str:
    return _NUMBER * len(values) % tuple(values.tolist())


def _floats(words: list[str]) -> Floats:
    with np.errstate(over="ignore"):  # `Network.check` refuses the infinity
        return np.array(words, np.float64).astype(np.float32)


def _sizes_and_weights(body: str) -> tuple[list[int], list[Floats]]:
    words = body.split()
    sizes = [int(word) for word in takewhile(str.isdecimal, words)]
    if len(sizes) < 2:
        raise ValueError("it does not start with the sizes of the layers")
    counts, values = list(map(math.prod, pairwise(sizes))), _floats(words[len(sizes) :])
    if len(values) != sum(counts):
        raise ValueError(f"it has {len(values):,} weights, and its sizes call for {sum(counts):,}")
    return sizes, np.split(values, np.cumsum(counts[:-1], dtype=np.int64))


def _as_bpnetwork(body: str) -> Network:
    sizes, weights = _sizes_and_weights(body)
    # BPNetwork writes twelve digits and no trailing zeros, so only `save_text` writes this line.
    is_ours = body.rstrip().endswith(_numbers(weights[-1]).rstrip())
    if len(weights) != 2 or not body[-1].isspace() or is_ours:
        raise ValueError("it is cut short")
    biases = [np.zeros(units, np.float32) for units in sizes[1:]]
    return _network(_BPNETWORK, {"weights": weights, "biases": biases}, sizes)


def _with_additions(body: str, lines: list[str]) -> Network:
    check_version(int(lines[0]))
    match [line.split(maxsplit=1) for line in lines]:
        case [
            [version],
            ["activations", names],
            ["input_range", ends],
            ["deskew", "yes" | "no" as deskew],
            *entries,
            ["end"],
        ]:
            facts: Facts = {"version": int(version), "activations": names.split()}
            facts |= {"input_range": list(map(float, ends.split())), "deskew": deskew == "yes"}
        case _:
            raise ValueError(f"the part after {_MARKER!r} is damaged or cut short")
    arrays: dict[str, list[Floats]] = defaultdict(list)
    sizes, arrays["weights"] = _sizes_and_weights(body) if body.strip() else ([], [])
    for name, text in entries:
        if name == "biases" or "layers" in facts:  # the arrays come last
            arrays[name].append(_floats(text.split()))
        else:
            facts[name] = json.loads(text)
    network = _network(facts, arrays, sizes)
    if sizes and tuple(sizes) != network.sizes:
        raise ValueError("its sizes do not agree with its layers")
    return network


def _network(facts: Facts, arrays: dict[str, list[Floats]], sizes: list[int]) -> Network:
    numbered = {f"{name}.{n}": a for name, found in arrays.items() for n, a in enumerate(found)}
    return network_from(facts, numbered, sizes)
