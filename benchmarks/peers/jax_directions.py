"""Our own recipes, with OpenCV for the warps and JAX for the features and the training."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import cv2
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers import same_layers, with_jax, with_opencv
from pipeline.base.arrays import Floats, Pixels
from pipeline.base.digits import Digits
from pipeline.base.preparation import GRIDS, Preparation
from pipeline.images.directions import FLOOR, GAIN, blur_weights
from pipeline.images.warping import random_weights
from pipeline.network.model import Network
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Model, Settings
from pipeline.training.epochs import target_table
from pipeline.training.initial import initial_network
from pipeline.training.schedule import learning_rates

_STACK = 96  # pictures that share a warp; our 32 would be slower
_adam_epoch = cache(with_jax.adam_epoch)


@cache
def _convolutional_step(model: Model) -> Any:
    network = initial_network(model, "cross_entropy", Preparation(28), 10, 0)
    return same_layers.jax_step(network, with_jax.with_adam, jnp.float32)


def _at_rest(network: Network, model: Model) -> Any:
    if not model.convolutions:
        return with_jax.at_rest(network, "adam")
    arrays = same_layers.jax_arrays(network)
    zeros = jax.tree.map(jnp.zeros_like, arrays)
    return arrays, (zeros, zeros, jnp.int32(1))


def run(settings: Settings, train: Digits, test: Digits) -> tuple[float, float]:
    """Return the seconds of training alone, and the accuracy. A first call also compiles."""
    start, rule, seed = time.perf_counter(), settings.train, settings.seed
    steps, model = len(train.labels) // rule.batch_size, settings.model
    network = initial_network(model, rule.loss, Preparation(28), 10, seed)
    state, targets = _at_rest(network, model), target_table(rule, 10)[train.labels]
    stacks = _stacked(with_opencv.normalised(train.images))
    for epoch in range(rule.epochs):
        warps = random_weights(settings.warp, Stream(seed, "warp", epoch), len(stacks), 3)
        x = features(_warped(stacks, warps), model)
        order = Stream(seed, "shuffle", epoch).permutation(len(x))[: steps * rule.batch_size]
        order = order.reshape(steps, -1)
        rates = learning_rates(
            rule, 1, range(epoch * steps, (epoch + 1) * steps), steps * rule.epochs
        )
        if model.convolutions:
            for chosen, rate in zip(order, rates[:, 0], strict=True):
                state = _convolutional_step(model)(*state, x[chosen], targets[chosen], rate)
        else:
            state = _adam_epoch(rule)(state, (x[order], targets[order], rates[:, 0]))
    jax.block_until_ready(state)
    seconds = time.perf_counter() - start

    x = features(_stacked(with_opencv.normalised(test.images), 80), model)
    if model.convolutions:
        z, _ = same_layers.jax_logits(network, state[0], x, False, jnp.float32)
    else:
        z = with_jax.logits(state[0], x)
    return seconds, float(np.mean(z.argmax(axis=1) == test.labels))


def _stacked(images: Pixels, depth: int = _STACK) -> Pixels:
    return np.ascontiguousarray(images.reshape(-1, depth, 28, 28).transpose(0, 2, 3, 1))


def _warped(stacks: Pixels, warps: Any) -> Pixels:
    out, matrices = np.empty_like(stacks), warps[:, ::-1, ::-1].astype(float)
    matrices[:, :, 2] += 13.5 * (1 - matrices[:, :, :2].sum(axis=2))
    for stack, matrix, result in zip(stacks, matrices, out, strict=True):
        cv2.warpAffine(stack, matrix, (28, 28), result, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return out


def features(stacks: Pixels, model: Model) -> Floats:
    """JAX keeps to one core here, unless several threads call it."""
    form = model.input_range[1], GRIDS[model.features]
    with ThreadPoolExecutor() as pool:
        parts = np.array_split(stacks, os.cpu_count() or 1)
        return np.concatenate(
            list(pool.map(lambda part: np.asarray(_features(part, *form)), parts))
        )


@partial(jax.jit, static_argnums=(1, 2))
def _features(stacks: Any, top: float, grid: int) -> Any:
    """From (stacks, 28, 28, depth) to (pictures, features)."""
    blur, count = blur_weights(28, grid), 8 * grid * grid

    def of_one(stack: Any) -> Any:
        p = jnp.pad(stack.astype(jnp.float32), ((1, 1), (1, 1), (0, 0)))
        across, down = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
        gx, gy = (
            across[:-2] + 2 * across[1:-1] + across[2:],
            down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:],
        )
        planes = []
        for _ in range(4):
            planes += [gx - abs(gy), 2**0.5 * jnp.minimum(gx, gy)]
            gx, gy = gy, -gx
        rows = blur @ jax.nn.relu(jnp.stack(planes, axis=2)).reshape(28, -1)
        sums = jnp.einsum("jx,ixn->ijn", blur, rows.reshape(grid, 28, -1)).reshape(count, -1).T
        return jnp.floor(jnp.sqrt(sums) * GAIN - FLOOR).clip(0, 255) * (top / 255)

    return jax.lax.map(of_one, stacks).reshape(-1, count)
