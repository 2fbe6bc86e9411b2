"""What training shows while it runs."""

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    """A bar, on a terminal only, with lines printed above it."""

    def __init__(self, done: int, total: int, quiet: bool) -> None:
        hidden = True if quiet else None
        super().__init__(
            initial=done, total=total, unit=" images", unit_scale=True, leave=False, disable=hidden
        )
        self._quiet = quiet

    def say(self, line: str) -> None:
        if not self._quiet:
            with self.external_write_mode():
                print(line, flush=True)
