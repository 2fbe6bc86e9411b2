"""What Windows cannot do."""

import os
from contextlib import suppress

import pytest

WINDOWS = os.name == "nt"


def not_on_windows(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {what}")


def link(path, target):
    """Make a symbolic link, or skip the rest of the test."""
    with suppress(OSError if WINDOWS else ()):
        path.symlink_to(target, target_is_directory=(path.parent / target).is_dir())
    if not path.is_symlink():
        pytest.skip("Windows makes links only in Developer Mode, and Wine makes none")
