"""Tiny runs of the whole pipeline, whose outputs must have the same hashes on every machine.

Between them they use every layer, activation, loss, optimiser, initialisation and warp, both kinds
of product, and the photo reader.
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
from PIL import Image

from pipeline.base.errors import UserError
from pipeline.base.workspace import Workspace
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Augment, Data, Model, Settings, Train, Warp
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
        "e52ac8bf24c62889",
        Settings(
            augment=Augment(angles=(10.0, -10.0)),
            model=Model(hidden=(150, 70)),
            train=replace(_MODERN, batch_size=160),
        ),
    ),
    Case(
        "tanh, squared error, warps, deskewing",
        "750dd410a4cd741f",
        Settings(
            warp=Warp(rotation=10, scale=0.1, shear=0.1, shift=1, elastic=0.7),
            model=Model(hidden=(90,), activation="tanh", input_range=(-0.25, 1), deskew=True),
            train=replace(
                _MODERN, batch_size=40, loss="squared_error", patience=1, learning_rate=0.2
            ),
        ),
    ),
    Case(
        "sigmoid, a sample at a time",
        "51c6fcd2c7e28f3a",
        Settings(
            model=Model((100,), "sigmoid", biases=False, init="fan_out", input_range=(0.01, 1)),
            train=replace(_CLASSIC, targets=(0.01, 0.99), pass_back="raw_error"),
        ),
    ),
    Case(
        "small batches with momentum",
        "31ea5e2fe2fcf95b",
        Settings(
            model=Model(hidden=("sqrt+3", 21), init="uniform"),
            train=replace(_MODERN, batch_size=7, learning_rate=(0.03, 0.02, 0.01)),
        ),
    ),
    Case(
        "stroke directions, rescaling",
        "f1afad32d9a262bd",
        Settings(
            warp=Warp(rotation=10, shift=1),
            model=Model(hidden=(60,), deskew=True, rescale=True, features="directions"),
            train=replace(_MODERN, batch_size=32),
        ),
    ),
    Case(
        "leaky ReLU, Adam, dropout",
        "3bb56c6a3de0bbaa",
        Settings(
            model=Model(hidden=(170,), activation="leaky_relu", input_range=(0.01, 1)),
            train=replace(
                _MODERN, batch_size=50, optimizer="adam", learning_rate=0.003, dropout=0.2
            ),
        ),
    ),
    Case(
        "batch norm, a cosine schedule",
        "bcb6c8a9bd76bccf",
        Settings(
            model=Model(hidden=(200, 30), batch_norm=True),
            train=replace(_MODERN, batch_size=48, schedule="cosine"),
        ),
    ),
    Case(
        "convolutions on pixels",
        "a4af876cfaa3774a",
        Settings(
            model=Model(hidden=(), convolutions=({"filters": 9, "kernel": 5, "pool": 3}, 20)),
            train=replace(_MODERN, batch_size=70, learning_rate=0.03),
        ),
    ),
    Case(
        "convolutions on stroke directions",
        "e92684d878358b39",
        Settings(
            model=Model(
                hidden=(30,),
                batch_norm=True,
                features="fine_directions",
                convolutions=({"filters": 32, "pool": 1}, 40),
            ),
            train=replace(_MODERN, batch_size=25),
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
        path, photos = Path(scratch, "shapes.npz"), Path(scratch, "photos")
        _save_shapes(path)
        _save_photos(photos)
        data = Data(str(path), str(photos), validation_fraction=0.1, orientation="upright")
        for number, case in enumerate(CASES):
            folder = Path(scratch, str(number))
            workspace = Workspace(folder, folder / "data", Path(scratch, "checkpoints"))
            with redirect_stdout(io.StringIO()):
                run_stages(replace(case.settings, data=data), workspace)
            yield case, _hash_of_files(folder)


def _save_shapes(path: Path) -> None:
    """Save ten noisy patterns of patches, so that there is something to learn with no data file."""
    stream = Stream(0, "verification")
    patterns = np.pad(stream.uniform(10, 5, 5) > 0.2, ((0, 0), (1, 1), (1, 1)))
    labels = stream.permutation(300) % 10
    ink = 0.6 + 0.4 * stream.uniform(300, 28, 28)
    np.savez(path, images=patterns.repeat(4, 1).repeat(4, 2)[labels] * ink, labels=labels)


def _save_photos(folder: Path) -> None:
    """Save photos of slanted zeros on ruled, grainy and unevenly lit paper."""
    (folder / "0").mkdir(parents=True)
    for side in (40, 130, 330):
        y, x = np.indices((side, side)) / side - 0.5
        radius = np.sqrt(y * y + 3 * np.square(x + y / 5))
        ink = 0.8 * (abs(radius - 0.3) < 0.03)
        ink[49::50] = np.maximum(ink[49::50], 0.3)
        grey = (200 + 60 * x) * (1 - ink) + 5 * Stream(side, "verification").uniform(side, side)
        Image.fromarray(grey.astype(np.uint8)).save(folder / f"0/{side}.png")


def _hash_of_files(folder: Path) -> str:
    digest = hashlib.sha256()
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
    for name, path in sorted(files.items()):
        if path.name != "origin.json":  # it names the code, and this temporary folder
            digest.update(name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]
