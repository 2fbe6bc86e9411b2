"""`network.txt`: BPNetwork's text layout, followed by what that layout leaves out."""

import json
import math
from dataclasses import asdict
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.errors import UserError
from pipeline.base.files import atomic_write
from pipeline.base.preparation import Preparation
from pipeline.network.model import Network

FORMAT_VERSION = 2
_MARKER = "digit-pipeline"
_NUMBER = "%#.9g "  # nine digits restore any float32; the point tells a weight from a size


def save_text(network: Network, path: Path) -> None:
    *hidden, output = network.weights
    preparation = asdict(network.preparation)
    low, high = preparation.pop("input_range")
    deskew = "yes" if preparation.pop("deskew") else "no"
    with atomic_write(path) as file:
        file.write("".join(f"{size}\n" for size in network.sizes).encode())
        for weights in hidden:
            file.writelines(f"{_numbers(row)}\n".encode() for row in weights)
            file.write(b"\n")
        lines = [
            _numbers(output.ravel()),
            "",
            f"{_MARKER} {FORMAT_VERSION}",
            f"activations {' '.join(network.activations)}",
            f"input_range {low} {high}",
            f"deskew {deskew}",
            *(f"{name} {json.dumps(value)}" for name, value in preparation.items()),
            *(f"biases {_numbers(biases)}" for biases in network.biases),
            "end",
        ]
        file.write("".join(f"{line}\n" for line in lines).encode())


def load_text(path: Path) -> Network:
    """Read a file from `save_text` or from BPNetwork."""
    try:
        body, marker, rest = path.read_text("utf-8-sig").partition(_MARKER)
        if not marker:
            return _as_bpnetwork(body)
        return _with_additions(_weights(body), rest.strip().splitlines())
    except KeyError as error:
        raise UserError(f"cannot read the weight file {path}: it has no line {error}") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"cannot read the weight file {path}: {str(error)[:200]}") from error


def _numbers(values: Floats) -> str:
    return _NUMBER * len(values) % tuple(values.tolist())


def _floats(words: list[str]) -> Floats:
    with np.errstate(over="ignore"):  # `Network` refuses the infinity
        return np.array(words, np.float64).astype(np.float32)


def _weights(body: str) -> tuple[Floats, ...]:
    words = body.split()
    sizes = [int(word) for word in takewhile(str.isdecimal, words)]
    if len(sizes) < 2:
        raise ValueError("it does not start with the sizes of the layers")
    shapes = list(pairwise(sizes))
    counts, values = [math.prod(shape) for shape in shapes], _floats(words[len(sizes) :])
    if len(values) != sum(counts):
        raise ValueError(f"it has {len(values):,} weights, and its sizes call for {sum(counts):,}")
    parts = np.split(values, np.cumsum(counts[:-1], dtype=np.int64))
    return tuple(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True))


def _as_bpnetwork(body: str) -> Network:
    weights = _weights(body)
    if len(weights) != 2 or not body[-1].isspace():
        raise ValueError("it is cut short")
    biases = tuple(np.zeros(matrix.shape[1], np.float32) for matrix in weights)
    return Network(
        weights,
        biases,
        ("sigmoid", "sigmoid"),
        Preparation(math.isqrt(len(weights[0])), (0.0, 255 / 256)),
    )


def _with_additions(weights: tuple[Floats, ...], lines: list[str]) -> Network:
    match [line.split() for line in lines]:
        case [[version], *_] if int(version) > FORMAT_VERSION:
            raise ValueError(f"it has format {version}; upgrade digit-pipeline")
        case [
            ["1" | "2" as version],
            ["activations", *names],
            ["input_range", low, high],
            ["deskew", "yes" | "no" as deskew],
            *_,
            ["end"],
        ]:
            entries = [line.split(maxsplit=1) for line in lines[4:-1]]
            biases = tuple(_floats(text.split()) for name, text in entries if name == "biases")
            facts = {name: json.loads(text) for name, text in entries if name != "biases"}
            facts |= {"input_range": [float(low), float(high)], "deskew": deskew == "yes"}
            if version == "1":
                facts = asdict(Preparation(math.isqrt(len(weights[0])))) | facts
            return Network(weights, biases, tuple(names), Preparation.from_json(facts))
    raise ValueError(f"the part after {_MARKER!r} is damaged or cut short")
