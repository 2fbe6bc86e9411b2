"""Training, epoch by epoch: what loop.py needs, and what comes of it."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.network.backprop import Layer
from pipeline.network.dropout import Dropout
from pipeline.network.history import Epoch, best_epoch, reason_to_stop
from pipeline.network.initial import initial_network
from pipeline.network.loop import Learner, learn
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.network.optimisers import OPTIMISERS
from pipeline.network.prediction import layers_of
from pipeline.network.schedule import Schedule
from pipeline.network.validation import check_not_collapsed, diverged, loss_and_accuracy
from pipeline.numerics.memory import working_copy
from pipeline.numerics.replay import Replay
from pipeline.settings.schema import Model, Train, Warp

NO_WARP = Warp()


class Training:
    """Call `run_epoch` until there is a `reason_to_stop`, then take the `result`; or call `run`."""

    def __init__(
        self,
        digits: Digits,
        validation: Digits | None,
        model: Model,
        train: Train,
        seed: int,
        warp: Warp = NO_WARP,
        preparation: Preparation | None = None,
    ) -> None:
        self._digits, self._train = digits, train
        self._validation = validation if validation and len(validation.labels) else None
        if train.patience and not self._validation:
            raise UserError("train.patience needs validation data; raise data.validation_fraction")
        classes = max(int(d.labels.max()) for d in (digits, self._validation) if d) + 1
        preparation = preparation or Preparation(digits.images.shape[1])
        self._untrained = initial_network(model, train.loss, preparation, classes, seed)
        self.schedule = Schedule(self._untrained, digits, train, warp, seed)
        self.history: list[Epoch] = []

        self._layers = [
            Layer(working_copy(weights), working_copy(biases), activation)
            for weights, biases, activation in layers_of(self._untrained)
        ]
        optimiser = OPTIMISERS[train.optimizer](self._layers, train, model.biases)
        learner = Learner(
            self._layers, optimiser, Dropout(train.dropout, seed), train.pass_back == "raw_error"
        )
        self._parameters = [
            array for layer in self._layers for array in (layer.weights, layer.biases)
        ]
        states = optimiser.weight_states + optimiser.bias_states
        self._arrays = self._parameters + [array for state in states for array in state]
        # `learn`, without the time that Python would add to each step.
        self._learn = Replay(learn, learner, self._arrays, train.batch_size, optimiser.recordable)
        self._best = self.network() if train.patience else None

    def run(self) -> Network:
        while not self.reason_to_stop:
            self.run_epoch()
        return self.result()

    def run_epoch(self, on_samples: Callable[[int], object] = lambda _: None) -> Epoch:
        number, train = len(self.history) + 1, self._train
        batches = self.schedule.batches(number)
        totals = dict.fromkeys([train.loss, "squared_error"], 0.0)
        # An overflow is reported below.
        with np.errstate(all="ignore"), closing(self._learn(batches)) as steps:
            for outputs, targets in steps:
                totals = {name: LOSSES[name].add(totals[name], outputs, targets) for name in totals}
                on_samples(len(targets))
                if not math.isfinite(totals["squared_error"]):
                    break
        if not (
            math.isfinite(sum(totals.values()))
            and all(np.isfinite(a).all() for a in self._parameters)
        ):
            raise diverged(f"the weights overflowed in epoch {number}", train)

        means = (totals[name] / len(batches.order) for name in (train.loss, "squared_error"))
        scores = (
            loss_and_accuracy(self.network(), self._validation, train) if self._validation else ()
        )
        self.history.append(
            Epoch(number, batches.steps_before + len(batches.rates), *means, *scores)
        )
        if self._best and best_epoch(self.history) == number:
            self._best = self.network()
        return self.history[-1]

    @property
    def reason_to_stop(self) -> str | None:
        return reason_to_stop(self.history, self._train)

    def result(self) -> Network:
        network = self._best or self.network()
        updates = self.history[-1].updates
        check_not_collapsed(network, self._untrained, self._digits, self._train, updates)
        return network

    def state(self) -> list[Floats]:
        """With `history`, all that one epoch passes to the next. Writing into these restores it."""
        best = self._best.weights + self._best.biases if self._best else ()
        return [*self._arrays, *self._learn.state, *best]

    def network(self) -> Network:
        """As it is now."""
        return replace(
            self._untrained,
            weights=tuple(layer.weights.copy() for layer in self._layers),
            biases=tuple(layer.biases.copy() for layer in self._layers),
        )
