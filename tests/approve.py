"""`make approve`: lists the code that gives the same bits compiled and replayed as it does written.

test_replay.py runs the same comparisons on the code that is listed.
"""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from pipeline.network.activations import ACTIVATIONS
from pipeline.network.layers import LAYERS
from pipeline.network.losses import LOSSES
from pipeline.numerics import approval
from pipeline.settings.schema import Model, Train
from pipeline.training.optimisers import OPTIMISERS
from pipeline.training.training import Training
from tests.project import shipped_digits

EXTREMES = np.float32([*np.linspace(-120, 120, 961), -1e30, 1e30, -1e-9, 1e-9])


def cases():
    """Yield a name, the model, the training settings and the number of threads."""
    for size in (1, 7, 64):
        model = Model((40,))
        train = Train(epochs=3, batch_size=size, learning_rate=0.02, schedule="triangle")
        changes = {name: ({"activation": name}, {}) for name in ACTIVATIONS}
        changes |= {name: ({}, {"loss": name}) for name in LOSSES}
        for name, kind in LAYERS.items():
            if size >= kind.smallest_batch and not (kind.takes_pictures or name == "unflatten"):
                changes[f"a {name} layer"] = {"hidden": (300, {"kind": name}, 20)}, {}
                changes[f"a {name} layer first"] = {"hidden": ({"kind": name}, 20)}, {}
        for name, optimiser in OPTIMISERS.items():
            usual = {"optimizer": name, "learning_rate": optimiser.usual_rate / 10}
            changes[name] = {"input_range": (0.01, 1)}, usual
            more = {"momentum": 0.5, "weight_decay": 0.01, "dropout": 0.2}
            changes[f"{name} with all its settings"] = {"hidden": (420, 170)}, usual | more
        changes["convolutions"] = (
            {"convolutions": (5, 16), "batch_norm": size > 1, "hidden": ()},
            {},
        )
        changes["no hidden layer"] = {"hidden": ()}, {}
        changes["Rashid's rule"] = (
            {"hidden": (300,), "activation": "sigmoid", "biases": False, "input_range": (0.01, 1)},
            {"loss": "squared_error", "pass_back": "raw_error"},
        )
        for name, (of_model, of_train) in changes.items():
            problem = replace(model, **of_model), replace(train, **of_train)
            for threads in (1, 2, 5) if "hidden" in of_model else (2,):
                yield f"{name}, batch {size}, {threads} threads", *problem, threads


def outcome(digits, model, train, threads):
    """Return all that training leaves: each array's bytes, the history, and what it printed."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch.object(approval, "_said", [None]):
        with patch("numba.config.NUMBA_NUM_THREADS", threads):
            size = max(40, 3 * train.batch_size + 5)
            parts = digits.take(slice(size)), digits.take(slice(size, size + 70))
            training = Training(*parts, model, train, seed=0)
            for _ in range(train.epochs):
                training.run_epoch()
        arrays = [array.tobytes() for array in training.state()]
        function, slope, _ = ACTIVATIONS[model.activation]
        y = function(EXTREMES)
        arrays += [(values + 0).tobytes() for values in (y, slope(EXTREMES, y))]  # -0 counts as 0
    return arrays, training.history, out.getvalue(), err.getvalue()


def as_written(*case):
    with patch.object(approval, "APPROVED", frozenset()):
        return outcome(*case)


class Everything(set):
    """Approves whatever it is asked about, and remembers it."""

    def __contains__(self, fingerprint):
        self.add(fingerprint)
        return True


def main():
    digits, asked = shipped_digits("mnist_train"), Everything()
    expected = [as_written(digits, *case) for _, *case in cases()]
    with patch.object(approval, "APPROVED", asked):
        for (name, *case), wanted in zip(cases(), expected, strict=True):
            if outcome(digits, *case) != wanted:
                sys.exit(
                    f"error: compiled code does not do what is written, with {name}; "
                    "nothing new is approved, so that code goes on running as it is written"
                )
    approval.LIST.write_bytes("".join(f"{line}\n" for line in sorted(asked)).encode())
    print(f"{len(expected)} trainings gave the same bits both ways. Commit pipeline/approved.txt.")


if __name__ == "__main__":
    main()
