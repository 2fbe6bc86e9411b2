"""`python -m pipeline.reader.training.train`: makes the network that ships."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipeline.base.digits import Digits
from pipeline.base.files import write_json
from pipeline.base.preparation import Preparation
from pipeline.network.model import Network
from pipeline.network.training import Training
from pipeline.numerics.random import Stream
from pipeline.photos.framing import in_proportion
from pipeline.reader.judging import CLASSES, NETWORK_FILE, NOT_A_DIGIT
from pipeline.reader.training import shapes
from pipeline.reader.training.examples import Composer
from pipeline.reader.training.writers import Written, mnist_digits, swiss_digits, swiss_sheets
from pipeline.settings.checking import checked_settings
from pipeline.terminal.program import as_a_command
from pipeline.weights.files import save_network


def load_params() -> dict[str, Any]:
    return yaml.safe_load(Path("reader/params.yaml").read_bytes())


def trained(params: dict[str, Any], sheets: list[Path]) -> Network:
    """On MNIST's training digits and the Swiss writers' `sheets`."""
    settings, side = checked_settings(params["network"]), params["side"]
    examples = _examples(params["examples"], sheets, Stream(settings.seed, "reader"))
    images, labels = zip(*((in_proportion(m.ink, side), n) for m, n in examples), strict=True)
    digits = Digits(np.array(images), np.array(labels))
    preparation = Preparation(side, classes=CLASSES)
    network = Training(
        digits, None, settings.model, settings.train, settings.seed, settings.warp, preparation
    ).run()
    return at_temperature(network, params["temperature"])


def at_temperature(network: Network, temperature: float) -> Network:
    """Dividing the logits changes how sure each answer is, and no answer."""
    (*weights, last_weights), (*biases, last_biases) = network.weights, network.biases
    return replace(
        network,
        weights=(*weights, last_weights / np.float32(temperature)),
        biases=(*biases, last_biases / np.float32(temperature)),
    )


def _examples(counts: dict[str, int], sheets: list[Path], stream: Stream) -> Iterator[Written]:
    digits = [digit for sheet in sheets for digit in swiss_digits(sheet)] * counts["swiss_repeats"]
    digits += mnist_digits("train")
    for _ in range(counts["shapes"]):
        digits += ((shapes.drawn(s, stream), n) for n in range(10) for s in shapes.DIGITS[n])
        yield from ((shapes.drawn(sign, stream), NOT_A_DIGIT) for sign in shapes.SIGNS)
    yield from ((shapes.scribble(stream), NOT_A_DIGIT) for _ in range(counts["scribbles"]))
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
