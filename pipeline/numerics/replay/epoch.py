"""Runs the loop over an epoch's batches as fast as it can. This is the one place that chooses how.

Python spends about 50 µs on a step, which is more than a small network's arithmetic. So where all
of a step's code is approved, it is recorded on a tape, and compiled code plays that for each batch.
Anything else runs as it is written. The choice changes the speed, and never a bit.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics import approval
from pipeline.numerics.background import Background
from pipeline.numerics.batches import Batches
from pipeline.numerics.memory import has_room
from pipeline.numerics.replay.recording import SMALL_BATCH, Recording
from pipeline.numerics.replay.tape import record
from pipeline.numerics.running import on_all_cores
from pipeline.numerics.symbols import Unsupported

Results = Iterator[tuple[Floats, Floats]]  # outputs and targets, for some samples at a time
Loop = Callable[[Any, Any], Results]

_MOST_SAMPLES_AT_ONCE = 4096
_MOST_WORK_AT_ONCE = 2**33  # weights times samples; Ctrl-C has to wait for this much


def results_of(
    loop: Loop,
    learner: Any,
    batches: Batches,
    arrays: Sequence[Floats],
    sparsely_updated: Floats | None,
    has_pictures: bool,
) -> Generator[tuple[Floats, Floats], None, None]:
    """Do what `loop(learner, batches)` does, and yield its results for many batches at a time.

    `arrays` are all that the loop changes in `learner`. `sparsely_updated` is the first layer's
    weights, if the optimiser leaves alone those whose inputs are zero. A step that `has_pictures`
    takes so long that a replay would gain nothing.
    """
    samples = min(_MOST_SAMPLES_AT_ONCE, _MOST_WORK_AT_ONCE // sum(a.size for a in arrays))
    at_once, blank = max(1, samples // batches.size), batches.scaling[1]
    with on_all_cores() as runner:
        pays = blank and batches.size <= SMALL_BATCH
        if pays and sparsely_updated is not None and has_room(sparsely_updated):
            runner.background = Background(sparsely_updated, blank)
        # Each epoch is recorded afresh, so whatever has changed since the last one counts.
        if not has_pictures and (recording := _recording(loop, learner, batches, arrays)):
            steps = len(batches.rates) - 1
            recording.strips.fill()
            for start in range(0, steps, at_once):
                yield recording.play(batches, slice(start, min(start + at_once, steps)))
            recording.strips.write_back()
            if runner.background:
                runner.background.renew_weights()
            # The last batch may be short, and leaves the layers as the plain loop leaves them.
            batches = batches.last()
        yield from _joined(loop(learner, batches), at_once)


def _recording(
    loop: Loop, learner: Any, batches: Batches, arrays: Sequence[Floats]
) -> Recording | None:
    if len(batches.rates) < 2 or approval.is_debugged():
        return None
    try:
        tape = record(loop, learner, arrays, batches)
    except (approval.Unapproved, Unsupported) as reason:
        approval.say_it_is_slower(reason)
        return None
    except Exception as error:  # a true fault is raised again, where it belongs, by the plain loop
        approval.say_it_is_slower(Unsupported(f"more than a recording allows ({error})"))
        return None
    return Recording(tape)


def _joined(results: Iterable[tuple[Floats, Floats]], count: int) -> Results:
    copies = ((outputs.copy(), targets.copy()) for outputs, targets in results)
    while some := list(islice(copies, count)):
        outputs, targets = map(np.concatenate, zip(*some, strict=True))
        yield outputs, targets
