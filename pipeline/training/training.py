"""Training, epoch by epoch: what loop.py needs, and what comes of it."""

import math
from collections.abc import Callable
from contextlib import closing

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.numerics.batches import Batches
from pipeline.numerics.memory import working_copy
from pipeline.numerics.replay.epoch import results_of
from pipeline.numerics.sums import add_up
from pipeline.settings.schema import Model, Train, Warp
from pipeline.training import loop
from pipeline.training.dropout import Dropout, with_dropout
from pipeline.training.epochs import Epochs
from pipeline.training.history import (
    Epoch,
    best_epoch,
    check_not_collapsed,
    diverged,
    loss_and_accuracy,
    reason_to_stop,
)
from pipeline.training.initial import initial_network
from pipeline.training.optimisers import OPTIMISERS

NO_WARP = Warp()


class Training:
    """Call `run_epoch` until there is a `reason_to_stop`, then take the `result`; or call `run`.

    `start` is a network to go on training, or else how the digits were prepared.
    """

    def __init__(
        self,
        digits: Digits,
        validation: Digits | None,
        model: Model,
        train: Train,
        seed: int,
        warp: Warp = NO_WARP,
        start: Preparation | Network | None = None,
    ) -> None:
        self._digits, self._train = digits, train
        self._validation = validation if validation and len(validation.labels) else None
        if train.patience and not self._validation:
            raise UserError("train.patience needs validation data; raise data.validation_fraction")
        if not isinstance(start, Network):
            classes = max(int(d.labels.max()) for d in (digits, self._validation) if d) + 1
            preparation = start or Preparation(digits.images.shape[1])
            start = initial_network(model, train.loss, preparation, classes, seed)
        _check_settings_fit(start, train)
        self._start = start
        self.epochs = Epochs(start, digits, train, warp, seed)
        self.history: list[Epoch] = []

        layers = with_dropout(start.layers, train.dropout)
        network = Network(layers, start.preparation).with_arrays(working_copy)
        optimiser = OPTIMISERS[train.optimizer](network.layers, train, model.biases)
        pass_raw_error = train.pass_back == "raw_error"
        self.learner = loop.Learner(network, LOSSES[train.loss], optimiser, pass_raw_error)
        self._best = self.network() if train.patience else None

    def run(self) -> Network:
        while not self.reason_to_stop:
            self.run_epoch()
        return self.result()

    def run_epoch(self, on_samples: Callable[[int], object] = lambda _: None) -> Epoch:
        number, train = len(self.history) + 1, self._train
        batches = self.epochs.batches(number)
        loss, squared_error, accuracy = self._learn(batches, on_samples)
        for layer in self.learner.network.layers:
            layer.round_arrays()  # as a checkpoint holds them
        arrays = _arrays(self.learner.network)
        if not (math.isfinite(loss + squared_error) and all(np.isfinite(a).all() for a in arrays)):
            raise diverged(f"the weights overflowed in epoch {number}", train)

        scores = (
            loss_and_accuracy(self.network(), self._validation, train) if self._validation else ()
        )
        updates = batches.steps_before + len(batches.rates)
        self.history.append(Epoch(number, updates, loss, squared_error, accuracy, *scores))
        if self._best and best_epoch(self.history) == number:
            self._best = self.network()
        return self.history[-1]

    def _learn(self, batches: Batches, on_samples: Callable[[int], object]) -> list[float]:
        """Run the loop. Return the mean loss, the mean squared error and the accuracy."""
        learner, loss, squared_error, correct, samples = self.learner, 0.0, 0.0, 0, 0
        first_layer = learner.network.layers[0].arrays()
        sparse = first_layer.get("weights") if learner.optimiser.is_sparse else None
        has_pictures = any(layer.takes_pictures for layer in learner.network.layers)
        # This is `loop.learn(learner, batches)`, without the time that Python adds to each step.
        results = results_of(loop.learn, learner, batches, self._changing(), sparse, has_pictures)
        with np.errstate(all="ignore"), closing(results):  # `run_epoch` reports an overflow
            for outputs, targets in results:
                loss = add_up(loss, learner.loss.value(outputs, targets))
                squares = LOSSES["squared_error"].value(outputs, targets)
                squared_error, samples = add_up(squared_error, squares), samples + len(targets)
                correct += int(np.count_nonzero(outputs.argmax(axis=1) == targets.argmax(axis=1)))
                on_samples(len(targets))
                if not math.isfinite(squared_error):
                    break
        if not samples:
            raise UserError("the loop in training/loop.py yielded no batch, so there is no loss")
        return [total / samples for total in (loss, squared_error, correct)]

    @property
    def reason_to_stop(self) -> str | None:
        return reason_to_stop(self.history, self._train)

    def result(self) -> Network:
        network = self._best or self.network()
        updates = self.history[-1].updates
        check_not_collapsed(network, self._start, self._digits, self._train, updates)
        return network

    def state(self) -> list[Floats]:
        """Return all that an epoch passes on, but for `history`. Writing into these restores it."""
        return [*self._changing(), *(_arrays(self._best) if self._best else ())]

    def network(self) -> Network:
        """Return a copy of the network as it is now."""
        network = self.learner.network
        layers = [layer for layer in network.layers if not isinstance(layer, Dropout)]
        return Network(layers, network.preparation).with_arrays(
            lambda a: np.array(a, np.float32, order="C")
        )

    def _changing(self) -> list[Floats]:
        """Return the arrays that the loop changes."""
        states = (state for layer in self.learner.optimiser.states for state in layer.values())
        return _arrays(self.learner.network) + [array for state in states for array in state]


def _arrays(network: Network) -> list[Floats]:
    return [array for layer in network.layers for array in layer.arrays().values()]


def _check_settings_fit(network: Network, train: Train) -> None:
    count = len(network.weights)
    if isinstance(train.learning_rate, tuple) and len(train.learning_rate) != count:
        raise UserError(
            f"train.learning_rate must be one rate, or a list of {count}: "
            "one for each layer that has weights"
        )
    for layer in network.layers:
        if train.batch_size < layer.smallest_batch:
            raise UserError(
                f"a {layer.kind} layer needs a train.batch_size of at least {layer.smallest_batch}"
            )
    if (output := network.activations[-1]) != LOSSES[train.loss].output:
        fitting = " or ".join(name for name, loss in LOSSES.items() if loss.output == output)
        raise UserError(
            f"the network ends in {output}, which {train.loss} does not; use the recipe that "
            f"trained it, or set train.loss to {fitting or 'a loss for that'}"
        )
