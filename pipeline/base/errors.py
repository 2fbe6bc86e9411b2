"""Failures that the user can cure."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input or settings. The message names the cause and, where there is one, the cure."""


@contextmanager
def reported_in_one_line() -> Iterator[None]:
    """Exit with a message and no traceback, unless the fault is in this program."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except MemoryError:
        sys.exit("error: out of memory; try less data, a smaller batch or a smaller network")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
