"""The default recipe's job as one script, with OpenCV and JAX."""

import json
import sys
from pathlib import Path

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import scipy.io
import yaml

settings, out = yaml.safe_load(Path("params.resolved.yaml").read_text()), Path(sys.argv[1])
train, [units], rng = settings["train"], settings["model"]["hidden"], np.random.default_rng(0)
x, y, test_x, test_y = (
    scipy.io.loadmat(f"data/raw/mnist/mnist_{name}.mat")[f"mnist_{name}"].squeeze()
    for name in ("train", "train_labels", "test", "test_labels")
)
kept = round(len(y) * (1 - settings["data"]["validation_fraction"]))
copies = [np.ascontiguousarray(x[:kept])]
for angle in settings["augment"]["angles"]:
    turn = cv2.getRotationMatrix2D((13.5, 13.5), angle, 1)
    for start in range(0, kept, 128):  # as the channels of one picture
        channels = cv2.transpose(copies[0][start : start + 128]).reshape(28, 28, -1)
        copies.append(cv2.transpose(cv2.warpAffine(channels, turn, (28, 28)).reshape(784, -1)))
pixels = jnp.asarray(np.concatenate(copies))
smoothing = train["label_smoothing"]
targets = jax.nn.one_hot(np.resize(y[:kept], len(pixels)), 10) * (1 - smoothing) + smoothing / 10


def logits(layers, rows):
    w1, b1, w2, b2 = layers
    return jax.nn.relu(rows / np.float32(255) @ w1 + b1) @ w2 + b2


@jax.jit
def epoch(state, pixels, targets, order, rates):
    def loss(layers, chosen):
        return -(targets[chosen] * jax.nn.log_softmax(logits(layers, pixels[chosen]))).sum(1).mean()

    def step(state, batch):
        (layers, velocities), (chosen, rate) = state, batch
        parts = zip(velocities, jax.grad(loss)(layers, chosen), layers, strict=True)
        velocities = [train["momentum"] * v + g + train["weight_decay"] * w for v, g, w in parts]
        return ([w - rate * v for w, v in zip(layers, velocities, strict=True)], velocities), None

    return jax.lax.scan(step, state, (order, rates))[0]


layers = [rng.normal(0, 784**-0.5, (784, units)), np.zeros(units)]
layers += [rng.normal(0, units**-0.5, (units, 10)), np.zeros(10)]
state = [jnp.float32(w) for w in layers], [jnp.float32(0 * w) for w in layers]
steps = len(pixels) // train["batch_size"]
done = np.linspace(0, 1, steps * train["epochs"]).reshape(-1, steps)
for rates in np.interp(done, [0, train["warmup"], 1], [0, train["learning_rate"], 0]):
    order = rng.permutation(len(pixels))[: steps * train["batch_size"]].reshape(steps, -1)
    state = epoch(state, pixels, targets, order, np.float32(rates))

right = np.asarray(logits(state[0], test_x).argmax(axis=1)) == test_y
assert right.mean() > 0.985
(out / "per_digit.json").write_text(json.dumps({d: right[test_y == d].mean() for d in range(10)}))
for n, weights in enumerate(state[0]):
    np.savetxt(out / f"weights{n}.txt", np.asarray(weights), "%.9g")
