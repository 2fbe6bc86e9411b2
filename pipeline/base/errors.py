"""Failures that the user can cure."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input or settings. The message names the cause and, where there is one, the cure."""


FAILURES = (UserError, OSError, MemoryError)


def one_line(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "error: out of memory; try less data, a smaller batch or a smaller network"
    return f"error: {' '.join(str(error).splitlines())}"


@contextmanager
def reported_in_one_line() -> Iterator[None]:
    """Exit with a message and no traceback, unless the fault is in this program."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; Python would flush again, and fail, at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except FAILURES as error:
        sys.exit(one_line(error))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
