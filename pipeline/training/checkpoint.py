"""Lets interrupted training go on from the end of an epoch, and finish with the same bytes."""

import hashlib
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from pipeline.base.files import partial_path, write_bytes
from pipeline.base.origin import source_digest
from pipeline.training.history import Epoch
from pipeline.training.training import Training

_LEAST_SECONDS_BETWEEN_SAVES = 2.0
_TRAINING_TIME_PER_SAVING_TIME = 100
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Checkpoint:
    """The file is named by a hash of data, settings and code, so no other run can pick it up."""

    def __init__(self, folder: Path, data: Sequence[NDArray[Any]], settings: object) -> None:
        self._folder, self._data, self._settings = folder, data, settings
        self._next_save = time.monotonic() + _LEAST_SECONDS_BETWEEN_SAVES

    @cached_property
    def _path(self) -> Path:
        shapes = [array.shape for array in self._data]
        code = source_digest("base", "images", "network", "numerics", "training")
        digest = hashlib.sha256(repr((code, self._settings, shapes)).encode())
        for array in self._data:
            digest.update(array.ravel().data)
        return self._folder / f"{digest.hexdigest()[:32]}.checkpoint"

    def _any_saved(self) -> bool:
        """This is asked first, so that a short run need never hash its data."""
        return any(self._folder.glob("*.checkpoint*"))

    def restore(self, training: Training) -> None:
        if not (self._any_saved() and self._path.exists()):
            return
        content = self._path.read_bytes()
        checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(body):
            print(f"{self._path} is damaged; starting again")
            return
        saved = safetensors.numpy.load(body)
        for n, array in enumerate(training.state()):
            array[...] = saved[str(n)]
        training.history[:] = [Epoch(*row) for row in json.loads(saved["history"].tobytes())]
        print(f"Resuming after epoch {len(training.history)}")

    def save_if_due(self, training: Training) -> None:
        if time.monotonic() < self._next_save or training.reason_to_stop:
            return
        path, start = self._path, time.monotonic()
        arrays: dict[str, NDArray[Any]] = {
            str(n): np.ascontiguousarray(array) for n, array in enumerate(training.state())
        }
        history = json.dumps([astuple(epoch) for epoch in training.history])
        arrays["history"] = np.frombuffer(history.encode(), np.uint8)
        body = safetensors.numpy.save(arrays)
        try:
            write_bytes(path, self._checksum(body) + body)
        except OSError as error:  # the training itself is worth more than its insurance
            print(f"warning: {error}", file=sys.stderr)
        wait = _TRAINING_TIME_PER_SAVING_TIME * (time.monotonic() - start)
        self._next_save = time.monotonic() + max(_LEAST_SECONDS_BETWEEN_SAVES, wait)

    def remove(self) -> None:
        if self._any_saved():
            self._path.unlink(missing_ok=True)
            partial_path(self._path).unlink(missing_ok=True)

    def _checksum(self, body: bytes) -> bytes:
        """It covers the name too, so that a renamed file does not pass."""
        return hashlib.sha256(self._path.name.encode() + body).digest()
