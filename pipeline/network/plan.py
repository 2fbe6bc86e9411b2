"""What the settings ask of each update: its rule, its targets and its learning rates."""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.network.backprop import Rule
from pipeline.settings.schema import Model, Train


def update_rule(model: Model, train: Train) -> Rule:
    return Rule(
        momentum=np.float32(train.momentum),
        weight_decay=np.float32(train.weight_decay),
        learn_biases=model.biases,
        pass_raw_error=train.pass_back == "raw_error",
    )


def target_table(train: Train, classes: int) -> Floats:
    """Row `n` is the output wanted for label `n`."""
    smoothed = np.eye(classes) * (1 - train.label_smoothing) + train.label_smoothing / classes
    low, high = train.targets
    return (low + (high - low) * smoothed).astype(np.float32)


def learning_rates(train: Train, layers: int, steps: range, total_steps: int) -> Floats:
    """The rate of each layer at each of `steps`: (steps, layers)."""
    factor = np.ones(len(steps))
    if train.schedule == "triangle":  # up from zero during the warm-up, then down to zero
        done = (np.arange(steps.start, steps.stop) + 0.5) / total_steps
        factor = (1 - done) / (1 - train.warmup)
        if train.warmup:
            factor = np.minimum(factor, done / train.warmup)
    return np.outer(factor, np.ones(layers) * train.learning_rate).astype(np.float32)
