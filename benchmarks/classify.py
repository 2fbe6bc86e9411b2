"""Classifying 10,000 digits"""

from functools import partial

import numpy as np

from benchmarks.batches import batch_job
from benchmarks.jobs import MNIST, dataset
from benchmarks.peers import with_jax, with_numpy, with_torch
from benchmarks.timing import Entry, race
from pipeline.network.prediction import classify


def main() -> None:
    images = dataset()[1].images
    inputs = images.reshape(-1, 784) / np.float32(255)
    for hidden in [(200,), (700,), (1024,), (900, 400), (1024, 512)]:
        network = batch_job(MNIST, hidden, 128).training().run()
        entries = {"ours": Entry(partial(classify, network, images))}
        for name, peer in {"JAX": with_jax, "PyTorch": with_torch, "NumPy": with_numpy}.items():
            entries[name] = peer.classify(network, inputs)
            assert np.mean(np.asarray(entries[name].run()) == entries["ours"].run()) > 0.999
        race("-".join(map(str, network.sizes)), entries, "ms", 2, rounds=9)
