"""Our own `fast` recipe, with OpenCV for the warps and JAX for the features and the training."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import cv2
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers import with_jax, with_opencv
from pipeline.base.arrays import Floats, Pixels
from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.images.directions import FLOOR, GAIN, blur_weights
from pipeline.images.warping import random_weights
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Settings
from pipeline.training.epochs import target_table
from pipeline.training.initial import initial_network
from pipeline.training.schedule import learning_rates

_STACK = 96  # pictures that share a warp; our 32 would be slower
_adam_epoch = cache(with_jax.adam_epoch)


def run(settings: Settings, train: Digits, test: Digits) -> tuple[float, float]:
    """The seconds of training alone, and the accuracy. A first call also compiles."""
    start, rule, seed = time.perf_counter(), settings.train, settings.seed
    steps, top = len(train.labels) // rule.batch_size, settings.model.input_range[1]
    network = initial_network(settings.model, rule.loss, Preparation(28), 10, seed)
    state, targets = with_jax.at_rest(network, "adam"), target_table(rule, 10)[train.labels]
    stacks = _stacked(with_opencv.normalised(train.images))
    for epoch in range(rule.epochs):
        warps = random_weights(settings.warp, Stream(seed, "warp", epoch), len(stacks), 3)
        x = features(_warped(stacks, warps), top)
        order = Stream(seed, "shuffle", epoch).permutation(len(x))[: steps * rule.batch_size]
        order = order.reshape(steps, -1)
        rates = learning_rates(
            rule, 1, range(epoch * steps, (epoch + 1) * steps), steps * rule.epochs
        )
        state = _adam_epoch(rule)(state, (x[order], targets[order], rates[:, 0]))
    jax.block_until_ready(state)
    seconds = time.perf_counter() - start

    x = features(_stacked(with_opencv.normalised(test.images), 80), top)
    return seconds, float(np.mean(with_jax.logits(state[0], x).argmax(axis=1) == test.labels))


def _stacked(images: Pixels, depth: int = _STACK) -> Pixels:
    return np.ascontiguousarray(images.reshape(-1, depth, 28, 28).transpose(0, 2, 3, 1))


def _warped(stacks: Pixels, warps: Any) -> Pixels:
    out, matrices = np.empty_like(stacks), warps[:, ::-1, ::-1].astype(float)
    matrices[:, :, 2] += 13.5 * (1 - matrices[:, :, :2].sum(axis=2))
    for stack, matrix, result in zip(stacks, matrices, out, strict=True):
        cv2.warpAffine(stack, matrix, (28, 28), result, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return out


def features(stacks: Pixels, top: float) -> Floats:
    """JAX keeps to one core here, unless several threads call it."""
    with ThreadPoolExecutor() as pool:
        parts = np.array_split(stacks, os.cpu_count() or 1)
        return np.concatenate(list(pool.map(lambda part: np.asarray(_features(part, top)), parts)))


@partial(jax.jit, static_argnums=1)
def _features(stacks: Any, top: float) -> Any:
    """From (stacks, 28, 28, depth) to (pictures, 392)."""
    blur = blur_weights(28, 7)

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
        sums = jnp.einsum("jx,ixn->ijn", blur, rows.reshape(7, 28, -1)).reshape(392, -1).T
        return jnp.floor(jnp.sqrt(sums) * GAIN - FLOOR).clip(0, 255) * (top / 255)

    return jax.lax.map(of_one, stacks).reshape(-1, 392)
