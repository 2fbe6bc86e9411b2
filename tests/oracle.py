"""Plain float64 NumPy, written from the equations and sharing no code with the pipeline."""

from functools import partial

import numpy as np
from scipy.special import expit, softmax

ACTIVATIONS = {
    "sigmoid": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.maximum(z, z / 100),
    "softmax": lambda z: softmax(z, axis=1),
}


def outputs(weights, biases, activations, x, masks=()):
    for n, (w, b, name) in enumerate(zip(weights, biases, activations, strict=True)):
        x = ACTIVATIONS[name](x @ w + b) * (masks[n] if n < len(masks) else 1)
    return x


def mean_loss(weights, biases, activations, x, targets, masks=()):
    o = outputs(weights, biases, activations, x, masks)
    each = -targets * np.log(o) if activations[-1] == "softmax" else (targets - o) ** 2 / 2
    return each.sum() / len(x)


def numerical_gradient(value, array, step, sides=(1, -1)):
    """Return the central difference of `value()` for each number, or with `sides` another."""
    gradient = np.empty(array.shape)
    for place in np.ndindex(array.shape):
        centre, ends = array[place], []
        for side in sides:
            array[place] = centre + side * step
            ends.append((value(), float(array[place])))
        array[place] = centre
        gradient[place] = (ends[0][0] - ends[1][0]) / (ends[0][1] - ends[1][1])
    return gradient


def numerical_gradients(weights, biases, *others):
    """Return those of `mean_loss`, for the weights and then the biases."""
    loss = partial(mean_loss, weights, biases, *others)
    return [numerical_gradient(loss, array, 1e-6) for array in [*weights, *biases]]


def sgd(w, gradient, state, rate, t, momentum):
    state["v"] = momentum * state.get("v", 0) + gradient
    w -= rate * state["v"]


def adam(w, gradient, state, rate, t, momentum):
    """Algorithm 1 of Kingma and Ba, 2015."""
    beta1 = momentum or 0.9
    state["m"] = beta1 * state.get("m", 0) + (1 - beta1) * gradient
    state["v"] = 0.999 * state.get("v", 0) + 0.001 * gradient**2
    w -= rate * state["m"] / (1 - beta1**t) / (np.sqrt(state["v"] / (1 - 0.999**t)) + 1e-8)


def bigmoyan_update(w1, b1, w2, b2, pixels, label, rates):
    x, t = pixels / 256, np.eye(10)[label]
    h = expit(x @ w1 + b1)
    o = expit(h @ w2 + b2)
    delta_o = (t - o) * o * (1 - o)
    delta_h = h * (1 - h) * (delta_o @ w2.T)
    w1 += rates[0] * np.outer(x, delta_h)
    b1 += rates[0] * delta_h
    w2 += rates[1] * np.outer(h, delta_o)
    b2 += rates[1] * delta_o


def rashid_update(w1, b1, w2, b2, pixels, label, rates):
    x, t = pixels / 255 * 0.99 + 0.01, np.where(np.arange(10) == label, 0.99, 0.01)
    h = expit(x @ w1)
    o = expit(h @ w2)
    e = t - o
    w1 += rates[0] * np.outer(x, h * (1 - h) * (e @ w2.T))
    w2 += rates[1] * np.outer(h, e * o * (1 - o))
