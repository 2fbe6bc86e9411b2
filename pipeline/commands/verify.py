"""Tiny runs of the whole pipeline, whose outputs must have the same hashes on every machine.

Between them they use every activation, loss, initialisation and warp, and both kinds of product.
"""

import hashlib
import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.base.workspace import Workspace
from pipeline.numerics.random import Stream
from pipeline.settings import Augment, Data, Model, Settings, Train, Warp
from pipeline.stages.everything import run_stages


class Case(NamedTuple):
    name: str
    expected_hash: str
    settings: Settings


_MODERN = Train(epochs=2, schedule="triangle", momentum=0.9, weight_decay=1e-3, label_smoothing=0.1)
_CLASSIC = Train(loss="squared_error", learning_rate=0.3, shuffle=False)

CASES = (
    Case(
        "ReLU, cross-entropy, rotations",
        "ddb45b8898e8350c",
        Settings(
            augment=Augment(angles=(10.0, -10.0)),
            model=Model(hidden=(150, 70)),
            train=replace(_MODERN, batch_size=160),
        ),
    ),
    Case(
        "tanh, squared error, warps, deskewing",
        "06b120120397489d",
        Settings(
            warp=Warp(rotation=10, scale=0.1, shear=0.1, shift=1, elastic=0.7),
            model=Model(hidden=(90,), activation="tanh", input_range=(-1, 1), deskew=True),
            train=replace(_MODERN, batch_size=40, loss="squared_error", patience=1),
        ),
    ),
    Case(
        "sigmoid, a sample at a time",
        "57fb1e660f1492b3",
        Settings(
            model=Model((100,), "sigmoid", biases=False, init="fan_out", input_range=(0.01, 1)),
            train=replace(_CLASSIC, targets=(0.01, 0.99), pass_back="raw_error"),
        ),
    ),
    Case(
        "small batches with momentum",
        "530cc421e2eee707",
        Settings(
            model=Model(hidden=("sqrt+3", 21), init="uniform"),
            train=replace(_MODERN, batch_size=7, learning_rate=(0.03, 0.02, 0.01)),
        ),
    ),
)


def run() -> None:
    all_same = True
    for case, actual in _actual_hashes():
        same = actual == case.expected_hash
        all_same &= same
        verdict = "same" if same else f"DIFFERENT from {case.expected_hash}"
        print(f"{case.name:<40}{actual}  {verdict}", flush=True)
    if not all_same:
        raise UserError("the bits differ from the recorded ones; see docs/reproducibility.md")
    print("This machine gives the recorded bits.")


def _actual_hashes() -> Iterator[tuple[Case, str]]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "shapes.npz")
        _save_shapes(path)
        data = Data(str(path), validation_fraction=0.1, orientation="upright")
        for number, case in enumerate(CASES):
            folder = Path(scratch, str(number))
            workspace = Workspace(folder, folder / "data", Path(scratch, "checkpoints"))
            with redirect_stdout(io.StringIO()):
                run_stages(replace(case.settings, data=data), workspace)
            yield case, _hash_of_files(folder)


def _save_shapes(path: Path) -> None:
    """Ten patterns of patches, with noise: something to learn that needs no data file."""
    stream = Stream(0, "verification")
    patterns = np.pad(stream.uniform(10, 5, 5) > 0.2, ((0, 0), (1, 1), (1, 1)))
    labels = stream.permutation(300) % 10
    ink = 0.6 + 0.4 * stream.uniform(300, 28, 28)
    np.savez(path, images=patterns.repeat(4, 1).repeat(4, 2)[labels] * ink, labels=labels)


def _hash_of_files(folder: Path) -> str:
    digest = hashlib.sha256()
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
    for name, path in sorted(files.items()):
        digest.update(name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]
