"""Picture files: as they are if all are small and alike, and otherwise as photos of a digit."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.limits import MAX_CLASSES, check_side, check_size
from pipeline.datasets.names import Named
from pipeline.datasets.sources import Source
from pipeline.photos.decoding import read_grey
from pipeline.photos.extraction import digit_in
from pipeline.photos.framing import framed

MNIST_SIDE = 28


class NotUniform(UserError):
    pass


def read_class_folders(sources: Sequence[Source], photo_side: int | None) -> list[Named]:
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
        arrays.append(_images(folder, [source for _, source in members], photo_side))
        arrays.append(Named(folder, "labels", np.array([key[0] for key, _ in members])))
    return arrays


def read_uniform(sources: Sequence[Source]) -> Pixels:
    first = grey_of(sources[0])
    check_side(sources[0].name, len(first), first.shape[1], refusal=NotUniform)
    check_size(f"the set that starts with {sources[0].name}", len(sources) * first.size)
    images = np.empty((len(sources), *first.shape), np.uint8)
    for n, source in enumerate(sources):
        picture = grey_of(source)
        if picture.shape != first.shape:
            raise NotUniform(f"{source.name} and {sources[0].name} differ in size; use one size")
        images[n] = picture
    return images


def grey_of(source: Source) -> Pixels:
    with source.open() as file:
        return read_grey(source.name, file)


def digit_or_blank(grey: Pixels, side: int) -> Pixels:
    """The digit in the picture, as MNIST would have it; all blank if there is none."""
    digit = digit_in(grey, side)
    return np.zeros((side, side), np.uint8) if digit is None else digit


def at_size(images: Pixels, side: int) -> Pixels:
    """Digits that are already cut out, redrawn if they have another size."""
    if images.shape[1] == side:
        return images
    blank = np.zeros((side, side), np.uint8)
    return np.array([framed(image, side) if image.any() else blank for image in images])


def _images(folder: str, sources: Sequence[Source], photo_side: int | None) -> Named:
    if not photo_side:
        try:
            return Named(folder, "images", read_uniform(sources))
        except NotUniform:
            photo_side = MNIST_SIDE
    images = np.array([digit_or_blank(grey_of(source), photo_side) for source in sources])
    blanks = tuple(s.name for s, image in zip(sources, images, strict=True) if not image.any())
    return Named(folder, "cropped photos", images, blanks=blanks)
