"""The loop that the tutorials write, and scikit-learn; both in float32."""

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.neural_network import MLPClassifier

from benchmarks.jobs import Job
from benchmarks.timing import Entry
from pipeline.base.arrays import Floats
from pipeline.network.model import Network


def per_sample(job: Job) -> Entry:
    rate = job.train.learning_rate

    def epoch() -> Floats:
        w1, w2, b1, b2 = (array.copy() for array in job.start.weights + job.start.biases)
        for x, t in zip(job.inputs, job.targets, strict=True):
            h = expit(x @ w1 + b1)
            o = expit(h @ w2 + b2)
            delta_o = (t - o) * o * (1 - o)
            delta_h = (
                h * (1 - h) * (w2 @ (t - o if job.train.pass_back == "raw_error" else delta_o))
            )
            w1 += np.outer(x, rate * delta_h)
            w2 += np.outer(h, rate * delta_o)
            if job.model.biases:
                b1 += rate * delta_h
                b2 += rate * delta_o
        return w1

    return Entry(epoch, job.steps)


def classify(network: Network, inputs: Floats) -> Entry:
    def run() -> object:
        x = inputs
        for n, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
            x = (np.maximum(x, 0, out=x) if n else x) @ weights
            x += biases
        return x.argmax(axis=1)

    return Entry(run)


def scikit_learn(job: Job) -> Entry:
    """It has no squared error for classes, so there it uses cross-entropy. It has no dropout."""
    model, train = job.model, job.train
    ready: list[MLPClassifier] = []

    def prepare() -> None:
        network = MLPClassifier(
            model.hidden,
            model.activation.replace("sigmoid", "logistic"),
            solver=train.optimizer,
            alpha=0,
            epsilon=5e-10,  # it adds this before the correction, which is about 20 at the start
            batch_size=train.batch_size,
            learning_rate_init=train.learning_rate,
            momentum=train.momentum,
            nesterovs_momentum=False,
            shuffle=False,
        )
        network.partial_fit(
            job.inputs[: train.batch_size], job.digits.labels[: train.batch_size], classes=range(10)
        )
        network.coefs_ = [array.copy() for array in job.start.weights]
        network.intercepts_ = [array.copy() for array in job.start.biases]
        del network._optimizer  # and with it the momentum of that first batch
        ready.append(network)

    def epoch() -> Floats:
        with config_context(assume_finite=True):
            return ready.pop().partial_fit(job.inputs, job.digits.labels).coefs_[0]

    return Entry(epoch, job.steps, prepare)
