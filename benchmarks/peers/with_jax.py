"""A whole epoch is one jitted `lax.scan`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.jobs import Job
from benchmarks.timing import Entry
from pipeline.base.arrays import Floats
from pipeline.network.model import Network
from pipeline.settings.schema import Train


def layers_of(network: Network) -> Any:
    return jax.device_put(list(zip(network.weights, network.biases, strict=True)))


def per_sample(job: Job) -> Entry:
    rate, sigmoid = job.train.learning_rate, jax.nn.sigmoid

    def step(layers: Any, sample: Any) -> Any:
        ((w1, b1), (w2, b2)), (x, t) = layers, sample
        h = sigmoid(x @ w1 + b1)
        o = sigmoid(h @ w2 + b2)
        delta_o = (t - o) * o * (1 - o)
        delta_h = h * (1 - h) * (w2 @ (t - o if job.train.pass_back == "raw_error" else delta_o))
        if job.model.biases:
            b1, b2 = b1 + rate * delta_h, b2 + rate * delta_o
        w1, w2 = w1 + jnp.outer(x, rate * delta_h), w2 + jnp.outer(h, rate * delta_o)
        return [(w1, b1), (w2, b2)], None

    epoch = jax.jit(lambda layers, data: jax.lax.scan(step, layers, data)[0])
    start, data = layers_of(job.start), jax.device_put((job.inputs, job.targets))
    return Entry(lambda: jax.block_until_ready(epoch(start, data))[0][0], job.steps)


def logits(layers: Any, x: Any) -> Any:
    for weights, biases in layers[:-1]:
        x = jax.nn.relu(x @ weights + biases)
    return x @ layers[-1][0] + layers[-1][1]


def batch_epoch(train: Train) -> Callable[..., Any]:
    """From (layers, velocities) and (inputs, targets, rates) to the new (layers, velocities)."""

    def loss(layers: Any, x: Any, t: Any) -> Any:
        return -(t * jax.nn.log_softmax(logits(layers, x))).sum() / len(x)

    def step(state: Any, batch: Any) -> Any:
        (layers, velocities), (x, t, rate) = state, batch
        gradients = jax.grad(loss)(layers, x, t)
        velocities = jax.tree.map(lambda v, g: train.momentum * v + g, velocities, gradients)
        return (jax.tree.map(lambda p, v: p - rate * v, layers, velocities), velocities), None

    return jax.jit(lambda state, data: jax.lax.scan(step, state, data)[0])


def with_adam(arrays: Any, gradients: Any, state: Any, rate: Any) -> Any:
    means, squares, n = state
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
    squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, gradients)
    rate, root = rate / (1 - 0.9**n), jax.lax.rsqrt(1 - 0.999**n)
    arrays = jax.tree.map(
        lambda a, m, s: a - rate * m / (jnp.sqrt(s) * root + 1e-8), arrays, means, squares
    )
    return arrays, (means, squares, n + 1)


def adam_epoch(train: Train) -> Callable[..., Any]:
    """Like `batch_epoch`, for one hidden layer with dropout."""
    kept = 1 - train.dropout

    def loss(layers: Any, x: Any, t: Any, mask: Any) -> Any:
        (w1, b1), (w2, b2) = layers
        z = jnp.where(mask, jax.nn.relu(x @ w1 + b1) / kept, 0) @ w2 + b2
        return -(t * jax.nn.log_softmax(z)).sum() / len(x)

    def step(state: Any, batch: Any) -> Any:
        (layers, *moments), (x, t, rate) = state, batch
        n = moments[-1]
        # Draws of 16 bits, as ours are, need half the random numbers of `random.bernoulli`.
        key, shape = jax.random.fold_in(jax.random.key(0), n), (len(x), len(layers[0][1]) // 2)
        mask = kept == 1 or jax.random.bits(key, shape).view(jnp.uint16) < round(kept * 2**16)
        gradients = jax.grad(loss)(layers, x, t, mask)
        layers, moments = with_adam(layers, gradients, moments, rate)
        return (layers, *moments), None

    return jax.jit(lambda state, data: jax.lax.scan(step, state, data)[0])


def at_rest(network: Network, optimizer: str) -> Any:
    layers = layers_of(network)
    zeros = jax.tree.map(jnp.zeros_like, layers)
    return (layers, zeros, zeros, jnp.int32(1)) if optimizer == "adam" else (layers, zeros)


def batches(job: Job) -> Entry:
    epoch, start, shape = (
        (adam_epoch if job.train.optimizer == "adam" else batch_epoch)(job.train),
        at_rest(job.start, job.train.optimizer),
        (job.steps, job.train.batch_size),
    )
    rates = np.full(job.steps, job.train.learning_rate, np.float32)
    data = jax.device_put((job.inputs.reshape(*shape, -1), job.targets.reshape(*shape, -1), rates))
    return Entry(lambda: jax.block_until_ready(epoch(start, data))[0][0][0], job.steps)


def classify(network: Network, inputs: Floats) -> Entry:
    best = jax.jit(lambda layers, x: logits(layers, x).argmax(axis=1))
    layers, x = layers_of(network), jax.device_put(inputs)
    return Entry(lambda: best(layers, x).block_until_ready())
