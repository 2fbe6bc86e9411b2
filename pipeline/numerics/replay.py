"""Runs the loop over an epoch's batches as fast as it can. This is the one place that chooses how.

Python spends about 100 µs on a step, which is more than a small network's arithmetic. So one step
is recorded on a tape, and compiled code plays that for each batch. The loop runs as it is written,
with the same bits, wherever a step cannot be recorded or a debugger is watching.

The exception is background.py, which needs the tape and rounds differently. Only the settings and
the code decide whether that is used, never the machine or a debugger.
"""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from copy import deepcopy
from typing import Any

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.background import factored, join_weights, split_weights
from pipeline.numerics.batches import Batches, Step
from pipeline.numerics.recording import Recording, directly
from pipeline.numerics.running import on_all_cores
from pipeline.numerics.tape import Array, Number, record

Results = Iterator[tuple[Floats, Floats]]  # outputs and targets, for some samples at a time

_LARGEST_DIRECT_BATCH = 16
_MOST_SAMPLES_AT_ONCE = 4096
_MOST_WORK_AT_ONCE = 2**33  # weights times samples; Ctrl-C has to wait for this much


class Replay:
    """Stands for `partial(loop, learner)`.

    `arrays` are all that the loop changes in `learner`, with the first layer's weights first.
    """

    def __init__(
        self,
        loop: Callable[[Any, Any], Results],
        learner: Any,
        arrays: Sequence[Floats],
        batch_size: int,
        recordable: bool,
    ) -> None:
        self._loop, self._learner, self._arrays = loop, learner, arrays
        self._recordable = recordable
        self._is_direct = batch_size <= _LARGEST_DIRECT_BATCH
        self._recordings: dict[int, Recording | None] = {}
        # The first layer as background.py keeps it, which passes from one epoch to the next.
        self.state = [split_weights(arrays[0])] if recordable and self._is_direct else []

    def __call__(self, batches: Batches) -> Generator[tuple[Floats, Floats], None, None]:
        whole, rest = divmod(len(batches.order), batches.size)
        runs = [(batches.size, range(whole)), (rest, range(whole, len(batches.rates)))]
        with on_all_cores():
            recordings = [(self._recording(batches, size), steps) for size, steps in runs if steps]
            if not all(r and (r.is_factored or not _is_debugged()) for r, _ in recordings):
                yield from self._loop(self._learner, batches)
                return
            for recording, steps in recordings:
                assert recording
                yield from self._played(recording, batches, steps)

    def _played(self, recording: Recording, batches: Batches, steps: range) -> Results:
        samples = min(
            _MOST_SAMPLES_AT_ONCE, _MOST_WORK_AT_ONCE // sum(a.size for a in self._arrays)
        )
        at_once = max(1, samples // batches.size)
        recording.strips.fill()
        for start in steps[::at_once]:
            yield recording.play(batches, slice(start, min(start + at_once, steps.stop)))
        recording.strips.write_back()
        if recording.is_factored:
            self._arrays[0][...] = join_weights(*self.state)

    def _recording(self, batches: Batches, size: int) -> Recording | None:
        if self._recordable and size not in self._recordings:
            self._recordings[size] = self._record(batches, size)
        return self._recordings.get(size)

    def _record(self, batches: Batches, size: int) -> Recording | None:
        layers = batches.rates.shape[1]
        x, targets = (
            memory.zeros(size, batches.pixels.shape[1]),
            memory.zeros(size, batches.targets.shape[1]),
        )
        numbers = memory.zeros(1, 1 + layers)
        step, *rates = (Number(numbers[:, n : n + 1]) for n in range(1 + layers))
        batch = Array(x), Array(targets), Step(step, rates)  # type: ignore[arg-type]
        learner = deepcopy(self._learner, {id(array): Array(array) for array in self._arrays})
        recorded = record(self._loop, learner, batch)
        if not recorded:
            return None
        calls, (outputs, _) = recorded
        inputs = [x]
        if self._is_direct:
            both = list(memory.zeros(2, size, x.shape[1] + 2))
            if batches.scaling[1] and (
                sparse := factored(calls, x, self._arrays[0], both, *self.state)
            ):
                calls, inputs = sparse, both
            calls = [direct for call in calls for direct in directly(call)]
        return Recording(calls, inputs, targets, numbers, outputs.array)


def _is_debugged() -> bool:
    if sys.version_info >= (3, 12) and sys.monitoring.get_tool(sys.monitoring.DEBUGGER_ID):
        return True
    return sys.gettrace() is not None
