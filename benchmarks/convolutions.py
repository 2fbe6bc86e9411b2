"""Convolutions with pooling, batch norm and ReLU: time per update, and for 10,000 digits"""

from functools import partial

import numpy as np
import torch

from benchmarks.jobs import Job, check_same_learning, dataset
from benchmarks.peers import same_layers as peers
from benchmarks.timing import Entry, race
from pipeline.network.prediction import classify, inputs_for
from pipeline.settings.schema import Model, Train

# The features, the filters and the batch sizes.
CASES = [
    ("pixels", (16, 32), (32, 128, 512)),
    ("pixels", (32, 64), (128,)),
    ("pixels", (64, 128), (32, 512)),
    ("fine_directions", (64, 128), (128,)),
]
_SIZES = 20, 200  # pictures at a time, when a peer classifies
_WAYS = {"eager": False, "compiled": True}


def job_for(features: str, filters: tuple[int, ...], batch_size: int) -> Job:
    model = Model((128,), batch_norm=True, features=features, convolutions=filters)
    train = Train(batch_size=batch_size, learning_rate=0.02, momentum=0.9, shuffle=False)
    return Job(dataset()[0], model, train).first(2048 if filters[-1] > 64 else 4096)


def training_peers(job: Job, bfloat16: bool) -> dict[str, Entry]:
    entries = {f"PyTorch {w}": peers.torch_training(job, _WAYS[w], bfloat16) for w in _WAYS}
    return entries | {"JAX": peers.jax_training(job, bfloat16)}


def main() -> None:
    images = dataset()[1].images
    for features, filters, batch_sizes in CASES:
        title = f"{features}, {filters} filters"
        for batch_size in batch_sizes:
            torch.compiler.reset()
            job = job_for(features, filters, batch_size)
            few = job.first(2 * batch_size)
            # On MNIST's blank ground, PyTorch and JAX themselves come out up to 2.4% apart.
            check_same_learning(few, training_peers(few, bfloat16=False), within=0.05)
            for bfloat16, kind, target in (False, "float32", 2), (True, "bfloat16", 1):
                entries = {"ours": job.ours(), **training_peers(job, bfloat16)}
                race(f"{title}, batch {batch_size}, against {kind}", entries, "ms", target, 3)

        network = job_for(features, filters, 128).training().run()
        inputs = np.ascontiguousarray(inputs_for(network, images))
        for bfloat16, kind, target in (False, "float32", 2), (True, "bfloat16", 1):
            torch.compiler.reset()
            entries = {"ours": Entry(partial(classify, network, images))}
            for size in _SIZES:
                given = network, inputs, size
                for way, compiled in _WAYS.items():
                    entries[f"PyTorch {way} by {size}"] = peers.torch_classifying(
                        *given, compiled, bfloat16
                    )
                entries[f"JAX by {size}"] = peers.jax_classifying(*given, bfloat16)
                if not bfloat16:
                    entries[f"onnxruntime by {size}"] = peers.onnxruntime_classifying(*given)
            ours, *others = (np.asarray(entry.run()) for entry in entries.values())
            assert all(np.mean(answers == ours) > 0.99 for answers in others)
            race(f"{title}, classifying, against {kind}", entries, "ms", target, 3)
