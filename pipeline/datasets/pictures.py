"""Picture files, in a folder for each class."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.limits import MAX_CLASSES, check_side, check_size
from pipeline.datasets.names import Named
from pipeline.datasets.sources import Source

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM", "WEBP")


def read_class_folders(sources: Sequence[Source]) -> list[Named]:
    """Images and labels for each folder that holds folders named 0, 1, 2 and so on."""
    sets = defaultdict(list)
    for source in sources:
        path = PurePosixPath(source.name)
        label = min(int(path.parent.name), MAX_CLASSES)
        # Shorter names first, so that 9.png comes before 10.png.
        sets[str(path.parent.parent / "*")].append(((label, len(path.name), path.name), source))
    arrays = []
    for folder, members in sets.items():
        members.sort(key=lambda member: member[0])
        arrays.append(Named(folder, "images", read_pictures([source for _, source in members])))
        arrays.append(Named(folder, "labels", np.array([key[0] for key, _ in members])))
    return arrays


def read_pictures(sources: Sequence[Source]) -> Pixels:
    first = _grey(sources[0])
    check_size(f"the set that starts with {sources[0].name}", len(sources) * first.size)
    images = np.empty((len(sources), *first.shape), np.uint8)
    for n, source in enumerate(sources):
        picture = _grey(source)
        if picture.shape != first.shape:
            raise UserError(
                f"{source.name} is {len(picture)} pixels wide and {sources[0].name} is "
                f"{len(first)}; resize them to one size"
            )
        images[n] = picture
    return images


def _grey(source: Source) -> Pixels:
    with source.open() as file, warnings.catch_warnings(action="ignore"):  # our limit is lower
        picture: Image.Image = Image.open(file, formats=_FORMATS)
        check_side(source.name, picture.height, picture.width)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip instead of scaling
            return np.rint(np.clip(np.asarray(picture), 0, 65535) / 257).astype(np.uint8)
        if picture.has_transparency_data:
            grey, opacity = np.asarray(picture.convert("RGBA").convert("LA")).transpose(2, 0, 1)
            if opacity.min() < 255:  # the background is whichever shows the strokes
                ink = grey if grey[opacity == opacity.max()].mean() > 127 else 255 - grey
                return np.rint(ink * (opacity / 255)).astype(np.uint8)
        return np.asarray(picture.convert("L"))
