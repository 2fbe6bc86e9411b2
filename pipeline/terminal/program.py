"""What every command does around its work."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.base.errors import FAILURES, one_line


def collect_garbage_rarely() -> None:
    """Searching Numba's and Hydra's many objects for garbage takes a sixth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@contextmanager
def as_a_command() -> Iterator[None]:
    """Exit with a message and no traceback, unless the fault is in this program."""
    collect_garbage_rarely()
    if sys.stdout is None:
        sys.exit("error: standard output is closed; to discard it, send it to /dev/null")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        _flush_or_discard()
        sys.exit(141)
    except FAILURES as error:
        _flush_or_discard()
        sys.exit(one_line(error))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


def _flush_or_discard() -> None:
    """Python flushes again at exit, and would report a broken pipe or a full disk twice."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
