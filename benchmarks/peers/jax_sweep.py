"""The `bigmoyan` grid as a JAX script: `jax_sweep.py RATES SEEDS WIDTH...`.

One network at a time: under `vmap`, those of one width take three times as long together.
"""

import itertools
import json
import sys

import jax
import jax.numpy as jnp
import numpy as np
from scipy.io import loadmat

rates, seeds, *widths = map(json.loads, sys.argv[1:])


def variable(name):
    return loadmat(f"data/raw/mnist/{name}.mat")[name]


def inputs(name):
    return jnp.asarray(np.ascontiguousarray(variable(name)), jnp.float32) / 256


data = inputs("mnist_train"), jax.nn.one_hot(variable("mnist_train_labels").ravel(), 10)
test = inputs("mnist_test"), variable("mnist_test_labels").ravel()


def forward(layers, x):
    w1, b1, w2, b2 = layers
    h = jax.nn.sigmoid(x @ w1 + b1)
    return h, jax.nn.sigmoid(h @ w2 + b2)


def accuracy_after_training(w1, w2, rate, data, test):
    def step(layers, sample):
        (w1, b1, w2, b2), (x, t) = layers, sample
        h, o = forward(layers, x)
        delta_o = rate * (t - o) * o * (1 - o)
        delta_h = h * (1 - h) * (w2 @ delta_o)
        w1, w2 = w1 + jnp.outer(x, delta_h), w2 + jnp.outer(h, delta_o)
        return (w1, b1 + delta_h, w2, b2 + delta_o), None

    layers, _ = jax.lax.scan(step, (w1, jnp.zeros(len(w2)), w2, jnp.zeros(10)), data)
    return jnp.mean(forward(layers, test[0])[1].argmax(axis=1) == test[1])


def start(width, rate, seed):
    rng = np.random.default_rng(seed)
    w1, w2 = (rng.uniform(-0.1, 0.1, shape) for shape in ((784, width), (width, 10)))
    return np.float32(w1), np.float32(w2), np.float32(rate)


compiled = jax.jit(accuracy_after_training)
for width, rate, seed in itertools.product(widths, rates, seeds):
    print(compiled(*start(width, rate, seed), data, test))
