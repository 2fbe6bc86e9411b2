"""What each epoch learns from: its pictures, their order and targets, and the learning rates."""

import numpy as np

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.digits import Digits
from pipeline.images.features import features
from pipeline.images.warping import Warps
from pipeline.network.model import Network
from pipeline.network.prediction import seen_by
from pipeline.numerics.batches import Batches
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Train, Warp
from pipeline.training.schedule import learning_rates


class Epochs:
    def __init__(
        self, network: Network, digits: Digits, train: Train, warp: Warp, seed: int
    ) -> None:
        self._network, self._train, self._warp, self._seed = network, train, warp, seed
        self._images, self._labels = seen_by(network, digits.images), digits.labels
        self._features: Pixels | None = None
        self.targets = target_table(train, network.sizes[-1])
        self._steps_per_epoch = -(-len(digits.labels) // train.batch_size)
        all_steps = self._steps_per_epoch * train.epochs
        self.total_steps = min(all_steps, train.max_updates or all_steps)
        self.total_samples = min(
            len(digits.labels) * train.epochs, self.total_steps * train.batch_size
        )

    def batches(self, epoch: int) -> Batches:
        """Epochs count from 1."""
        train, count, preparation = self._train, len(self._labels), self._network.preparation
        warps = None
        if self._warp != Warp():
            warps = Warps(self._warp, Stream(self._seed, "warp", epoch), count, preparation.side)
        if warps or self._features is None:
            self._features = features(self._images, preparation.features, warps, out=self._features)
        shuffler = Stream(self._seed, "shuffle", epoch)
        order = shuffler.permutation(count) if train.shuffle else np.arange(count)
        first = (epoch - 1) * self._steps_per_epoch
        steps = range(first, min(first + self._steps_per_epoch, self.total_steps))
        return Batches(
            pixels=self._features,
            scaling=self._network.preparation.input_scaling,
            labels=self._labels,
            targets=self.targets,
            order=order[: len(steps) * train.batch_size],
            size=train.batch_size,
            rates=learning_rates(train, len(self._network.weights), steps, self.total_steps),
            steps_before=first,
            epoch=epoch,
            seed=self._seed,
        )


def target_table(train: Train, classes: int) -> Floats:
    """Row `n` is the output wanted for label `n`."""
    smoothed = np.eye(classes) * (1 - train.label_smoothing) + train.label_smoothing / classes
    low, high = train.targets
    return (low + (high - low) * smoothed).astype(np.float32)
