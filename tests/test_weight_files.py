import hashlib
import itertools
import json
import os
import random
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.network.layers import Dense, activation_layer, no_weights
from pipeline.network.model import Network
from pipeline.network.prediction import classify, logits
from pipeline.network.weights.storage import (
    load_network,
    load_safetensors,
    save_network,
    save_safetensors,
)
from pipeline.network.weights.text_file import load_text, save_text
from pipeline.settings.schema import Model
from pipeline.training.initial import initial_network
from tests.fuzzing import mutations
from tests.project import ROOT

FORMATS = [(save_text, load_text), (save_safetensors, load_safetensors)]


def dense_network(weights, biases, activations, preparation):
    layers, shape = [], weights[0].shape[:1]
    for matrix, name in zip(weights, activations, strict=True):
        layers += Dense(matrix.shape[1]), activation_layer(name)
    for layer in layers:
        shape = layer.connect(shape, no_weights)
    return Network(layers, preparation, weights=weights, biases=biases)


def network_of(hidden, side=4):
    rng = np.random.default_rng(0)
    model = Model(hidden, "tanh", input_range=(0.01, 1.0), deskew=True)
    network = initial_network(model, "cross_entropy", Preparation(side), 10, 0)
    network.weights[0][:6, 0] = [0, -0.0, 1, 1e-45, 3e8, -7]
    return network.with_arrays(lambda a: a if a.ndim == 2 else rng.random(len(a), np.float32))


def contents(network):
    arrays = [
        {k: (a.shape, a.tobytes()) for k, a in one.arrays().items()} for one in network.layers
    ]
    return arrays, list(map(repr, network.layers)), network.preparation


NORM = {"kind": "batch_norm"}
MIXED = (2, NORM, {"kind": "softmax"}, {"kind": "dense", "units": 2})


@pytest.mark.parametrize("hidden", [(), (1,), (6,), (7, 3, 5), MIXED, (NORM, NORM)])
@pytest.mark.parametrize(("save", "load"), FORMATS)
def test_loading_restores_every_bit(tmp_path, mnist, save, load, hidden):
    network, images = network_of(hidden, 28), mnist.images[:50]
    save(network, tmp_path / "file")
    restored = load(tmp_path / "file")
    assert contents(restored) == contents(network)
    assert np.array_equal(logits(restored, images), logits(network, images))


@pytest.mark.parametrize(("name", "load"), [("txt", load_text), ("safetensors", load_safetensors)])
def test_files_in_format_1_still_open(name, load):
    """The files are as the first release wrote them. Never regenerate them."""
    weights = (
        np.arange(-4, 4, dtype=np.float32).reshape(4, 2) / 8,
        np.float32([[1, 2, 3], [4, 5, 6]]),
    )
    biases = np.float32([0.5, -0.5]), np.float32([0.1, 0.2, 0.3])
    expected = dense_network(
        weights, biases, ("relu", "softmax"), Preparation(2, (0.01, 1.0), True)
    )
    assert contents(load(ROOT / f"tests/fixtures/format_1.{name}")) == contents(expected)


def format_2_network():
    """Its inputs say nothing about the side, and no field has its default."""
    weights = (
        np.arange(-392, 392, dtype=np.float32).reshape(392, 2) / 8,
        np.float32([[1, 2, 3], [4, 5, 6]]),
    )
    biases = np.float32([0.5, -0.5]), np.float32([0.1, 0.2, 0.3])
    classes = "T-shirt  / top", 'é "end"\nbiases', "digit-pipeline"
    preparation = Preparation(
        16, (-1.0, 1.0), True, True, "directions", "as_is", (14, 16), "low", False, classes
    )
    return dense_network(weights, biases, ("relu", "softmax"), preparation)


@pytest.mark.parametrize("name", ["txt", "safetensors"])
def test_files_in_format_2_still_open(name):
    """The files are as the second release wrote them. Never regenerate them."""
    frozen = ROOT / f"tests/fixtures/format_2.{name}"
    assert contents(load_network(frozen)) == contents(format_2_network())


def format_3_network(hidden):
    network = initial_network(
        Model(hidden), "squared_error", Preparation(2, classes=("a", "b")), 2, 0
    )
    numbers = itertools.count(1)
    return network.with_arrays(lambda a: np.fromiter(numbers, "f4", a.size).reshape(a.shape) / 8)


@pytest.mark.parametrize("suffix", ["txt", "safetensors"])
@pytest.mark.parametrize(("name", "hidden"), [("dense", (3,)), ("mixed", MIXED)])
def test_files_in_format_3_still_open(tmp_path, name, hidden, suffix):
    """The files are as the third release wrote them. Never regenerate them."""
    frozen, fresh = ROOT / f"tests/fixtures/format_3_{name}.{suffix}", tmp_path / f"new.{suffix}"
    assert contents(load_network(frozen)) == contents(format_3_network(hidden))
    save_network(format_3_network(hidden), fresh)
    assert fresh.read_bytes() == frozen.read_bytes()


@pytest.mark.parametrize("name", ["1", "2", "3_dense", "3_mixed"])
def test_a_text_file_that_has_lost_a_line_or_its_whole_end_is_refused(tmp_path, name):
    text = (ROOT / f"tests/fixtures/format_{name}.txt").read_text()
    lines = text.splitlines(keepends=True)
    damaged = ["".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines)) if lines[n].strip()]
    for content in [*damaged, text.partition("digit-pipeline")[0]]:
        (tmp_path / "file").write_text(content)
        with pytest.raises(UserError, match="cannot read the weight file"):
            load_text(tmp_path / "file")


@pytest.mark.parametrize("suffix", ["txt", "safetensors"])
def test_a_stored_convolutional_network_gives_its_first_answers(mnist_test, suffix):
    """The files are as the third release wrote them. Never regenerate them."""
    network = load_network(ROOT / f"tests/fixtures/format_3_convolutions.{suffix}")
    z = logits(network, mnist_test.images[:200])
    assert hashlib.sha256(z.tobytes()).hexdigest()[:16] == "50cbcc85b58055f9"
    assert np.mean(z.argmax(axis=1) == mnist_test.labels[:200]) > 0.8


@pytest.mark.parametrize("name", ["1", "2", "3_dense", "3_mixed"])
def test_a_binary_file_that_has_lost_any_part_is_refused(tmp_path, name):
    path = ROOT / f"tests/fixtures/format_{name}.safetensors"
    tensors = safetensors.numpy.load_file(path)
    facts = json.loads(safetensors.safe_open(path, "numpy").metadata()["digit-pipeline"])

    def without(whole, part):
        if isinstance(whole, list):
            return whole[:part] + whole[part + 1 :]
        return {key: value for key, value in whole.items() if key != part}

    damaged = [(without(tensors, key), facts) for key in tensors]
    damaged += [(tensors, without(facts, key)) for key in facts]
    for key in {"activations", "layers"} & set(facts):
        damaged += [
            (tensors, facts | {key: without(facts[key], n)}) for n in range(len(facts[key]))
        ]
    for n, layer in enumerate(facts.get("layers", [])):
        for option in layer:
            layers = [*facts["layers"][:n], without(layer, option), *facts["layers"][n + 1 :]]
            damaged.append((tensors, facts | {"layers": layers}))
    for some, said in damaged:
        safetensors.numpy.save_file(some, tmp_path / "file", {"digit-pipeline": json.dumps(said)})
        with pytest.raises(UserError, match="cannot read the weight file"):
            load_safetensors(tmp_path / "file")


@pytest.mark.parametrize(("save", "_"), FORMATS)
def test_a_network_that_does_not_add_up_is_not_saved(tmp_path, save, _):
    network = network_of((2,))
    for first in (network.weights[0] * np.nan, network.weights[0][1:]):
        with pytest.raises(UserError, match="cannot be saved"):
            save(replace(network, weights=(first, network.weights[1])), tmp_path / "file")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("side 16\n", ""),
        ('"directions"', '"pixels"'),
        ('"directions"', '"edges"'),
        ("rescale true\n", ""),
        ("14, 16", "99"),
    ],
)
def test_a_preparation_that_does_not_add_up_is_refused(tmp_path, old, new):
    text = (ROOT / "tests/fixtures/format_2.txt").read_text()
    (tmp_path / "file").write_text(text.replace(old, new))
    with pytest.raises(UserError, match="cannot read the weight file"):
        load_text(tmp_path / "file")


@pytest.mark.parametrize("store", [np.asfortranarray, lambda a: np.repeat(a, 2, -1)[..., ::2]])
@pytest.mark.parametrize(("save", "load"), FORMATS)
def test_arrays_are_saved_by_value_however_they_lie_in_memory(tmp_path, save, load, store):
    network = network_of((6,))
    save(network.with_arrays(store), tmp_path / "file")
    assert contents(load(tmp_path / "file")) == contents(network)


def test_the_text_begins_with_bpnetworks_layout(tmp_path):
    network = network_of((6,))
    save_text(network, tmp_path / "file")
    lines = (tmp_path / "file").read_text().split("\n")
    assert lines[:3] == ["16", "6", "10"]
    assert lines[19] == ""
    rows = [line.split(" ") for line in [*lines[3:19], lines[20]]]
    assert [row.pop() for row in rows] == [""] * 17
    assert np.array_equal(np.float32(rows[:16]), network.weights[0])
    assert np.array_equal(np.float32(rows[16]), network.weights[1].ravel())


def test_a_bpnetwork_file_has_sigmoids_and_no_biases(tmp_path):
    (tmp_path / "file").write_bytes(b"2\r\n1\r\n2\r\n0.5 \r\n-1e-05 \r\n\r\n2.0 3.0 \r\n")
    weights, zeros = (np.float32([[0.5], [-1e-5]]), np.float32([[2, 3]])), np.zeros(2, np.float32)
    expected = dense_network(
        weights, (zeros[:1], zeros), ("sigmoid", "sigmoid"), Preparation(1, (0, 255 / 256))
    )
    assert contents(load_text(tmp_path / "file")) == contents(expected)


def test_a_file_written_as_bpnetwork_writes_is_read_as_numpy_reads_it(tmp_path, mnist_test):
    """This stands in for the original sample, where that is not at hand."""
    rng = np.random.default_rng(0)
    w1, w2 = rng.normal(0, 0.3, (784, 6)).round(6), rng.normal(0, 1, (6, 10)).round(6)
    lines = ["".join(f"{w:g} " for w in row) for row in [*w1, [], w2.ravel()]]
    (tmp_path / "file").write_bytes("\r\n".join(["784", "6", "10", *lines]).encode())
    x = mnist_test.images[:500]
    expected = 1 / (1 + np.exp(-x.reshape(500, -1).astype(float) / 256 @ w1)) @ w2
    np.testing.assert_allclose(logits(load_text(tmp_path / "file"), x), expected, atol=1e-4)


def test_the_original_sample(samples, mnist_test):
    network = load_text(samples / "weights/MyNetWork")
    assert np.count_nonzero(classify(network, mnist_test.images) == mnist_test.labels) == 2672


@pytest.mark.parametrize(("save", "load"), FORMATS)
def test_a_newer_format_asks_for_an_upgrade(tmp_path, save, load):
    path = tmp_path / "file"
    save(network_of((2,)), path)
    newer = path.read_bytes().replace(b"pipeline 3", b"pipeline 4").replace(b'n\\": 3', b'n\\": 4')
    path.write_bytes(newer)
    with pytest.raises(UserError, match="format 4; upgrade"):
        load(path)


@pytest.mark.parametrize(("save", "load"), FORMATS)
def test_a_file_cut_short_is_refused(tmp_path, save, load):
    path = tmp_path / "file"
    save(network_of((2, 2)), path)
    for length in reversed(range(path.stat().st_size - 1)):
        os.truncate(path, length)
        with pytest.raises(UserError, match="file"):
            load(path)


@pytest.mark.parametrize(("save", "load"), FORMATS)
def test_fuzzed_files_load_whole_or_fail_cleanly(tmp_path, save, load):
    path, refused = tmp_path / "file", 0
    save(network_of((2,)), path)
    for content in mutations(path.read_bytes(), random.Random(0)):
        path.write_bytes(content)
        try:
            assert load(path).sizes == (16, 2, 10)
        except UserError:
            refused += 1
    assert refused
