"""Failures that the user can cure."""


class UserError(Exception):
    """Bad input or settings. The message names the cause and, where there is one, the cure."""


FAILURES = (UserError, OSError, MemoryError)


def one_line(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "error: out of memory; try less data, a smaller batch or a smaller network"
    return f"error: {' '.join(str(error).splitlines())}"
