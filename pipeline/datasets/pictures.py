"""Picture files: whether they are cut-out digits of one size, or photos."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import Pictures
from pipeline.datasets.limits import MAX_SIDE, MIN_SIDE, check_size
from pipeline.datasets.names import listed
from pipeline.datasets.sources import Source
from pipeline.settings.schema import Data

if TYPE_CHECKING:
    from pipeline.photos.decoding import Picture

_ODD_SHARE = 0.1  # with more pictures of other sizes than this, a set is one of photos


def picture_of(source: Source) -> "Picture":
    from pipeline.photos import decoding  # late, because Pillow is seldom needed

    with source.open() as file:
        return decoding.decoded(source.name, file)


def grey_of(source: Source) -> Pixels:
    return picture_of(source).grey


def decoded(pictures: Pictures, data: Data) -> Pictures:
    """With `images` filled in, if the files are squares of one size."""
    files = pictures.source.pictures
    if pictures.images is not None or data.framing == "photos":
        return pictures
    by_size: dict[tuple[int, ...], dict[int, Pixels]] = defaultdict(dict)
    usual: dict[int, Pixels] = {}
    for n, source in enumerate(files):
        grey = grey_of(source)
        if len(grey) == grey.shape[1] and MIN_SIDE <= len(grey) <= MAX_SIDE:
            by_size[grey.shape][n] = grey
            usual = max(usual, by_size[grey.shape], key=len)
            check_size(str(pictures.source), len(by_size[grey.shape]) * grey.size)
        if n + 1 - len(usual) > _ODD_SHARE * len(files):
            return pictures
    if odd := [source.name for n, source in enumerate(files) if n not in usual]:
        side = len(next(iter(usual.values())))
        raise UserError(
            f"{listed(odd)}: not {side}x{side}, as the other {len(usual):,} pictures are; resize "
            "or remove, or set data.framing to photos to find the digit in every picture"
        )
    return pictures._replace(images=np.array(list(usual.values())))
