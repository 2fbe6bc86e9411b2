"""`python -m pipeline.reader.training.train`: makes the network that ships."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipeline.base.digits import Digits
from pipeline.base.files import write_json
from pipeline.base.preparation import Preparation
from pipeline.network.model import Network
from pipeline.network.weights.storage import save_network
from pipeline.numerics.random import Stream
from pipeline.numerics.threads import thread_count
from pipeline.photos.framing import in_proportion
from pipeline.reader.judging import CLASSES, NETWORK_FILE, SIGN
from pipeline.reader.training import shapes
from pipeline.reader.training.examples import Composer
from pipeline.reader.training.writers import Written, mnist_digits, swiss_digits, swiss_sheets
from pipeline.settings.checking import checked_settings
from pipeline.terminal.program import as_a_command
from pipeline.training.training import Training

_PARTS = 4  # of the examples, which are made side by side


def load_params() -> dict[str, Any]:
    return yaml.safe_load(Path("reader/params.yaml").read_bytes())


def trained(params: dict[str, Any], sheets: list[Path]) -> Network:
    """On MNIST's training digits and the Swiss writers' `sheets`."""
    settings = checked_settings(params["network"])
    with ProcessPoolExecutor(min(_PARTS, thread_count()), get_context("spawn")) as pool:
        parts = list(pool.map(partial(_part, params, sheets), range(_PARTS)))
    digits = Digits(*map(np.concatenate, zip(*parts, strict=True)))
    preparation = Preparation(params["side"], classes=CLASSES)
    network = Training(
        digits, None, settings.model, settings.train, settings.seed, settings.warp, preparation
    ).run()
    return at_temperature(network, params["temperature"])


def at_temperature(network: Network, temperature: float) -> Network:
    """Dividing the logits changes how sure each answer is, and no answer."""
    (*weights, last_weights), (*biases, last_biases) = network.weights, network.biases
    return Network(
        network.layers,
        network.preparation,
        weights=(*weights, last_weights / np.float32(temperature)),
        biases=(*biases, last_biases / np.float32(temperature)),
    )


def _part(params: dict[str, Any], sheets: list[Path], number: int) -> Digits:
    """A share of the examples, made from its own share of the writers."""
    counts, share = params["examples"], slice(number, None, _PARTS)
    swiss = [digit for sheet in sheets[share] for digit in swiss_digits(sheet)]
    digits = swiss * params["swiss_repeats"] + mnist_digits("train", share)
    stream = Stream(params["network"]["seed"], "reader", number)
    examples = _examples(digits, {kind: n // _PARTS for kind, n in counts.items()}, stream)
    framed = ((in_proportion(mark.ink, params["side"]), label) for mark, label in examples)
    return Digits(*map(np.array, zip(*framed, strict=True)))


def _examples(digits: list[Written], counts: dict[str, int], stream: Stream) -> Iterator[Written]:
    for _ in range(counts["shapes"]):
        digits += ((shapes.drawn(s, stream), n) for n in range(10) for s in shapes.DIGITS[n])
        yield from ((shapes.drawn(sign, stream), SIGN) for sign in shapes.SIGNS)
    yield from ((shapes.scribble(stream), SIGN) for _ in range(counts["scribbles"]))
    yield from digits
    composer = Composer(digits, stream)
    for compose in composer.touching, composer.apart, composer.damaged, composer.blurred:
        for _ in range(counts[compose.__name__]):
            yield from compose()


if __name__ == "__main__":
    with as_a_command():
        save_network(trained(load_params(), swiss_sheets("train")), NETWORK_FILE)
        content = NETWORK_FILE.read_bytes()
        facts = {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}
        write_json(Path("reader/results/network.json"), facts)
