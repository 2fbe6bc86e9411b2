"""From pictures to the numbers that a network's first layer takes, a row of bytes for each."""

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import flat
from pipeline.base.preparation import GRIDS, feature_count
from pipeline.images.directions import directions
from pipeline.images.stacks import DEPTH, stacked, unstack
from pipeline.images.warping import Warps
from pipeline.numerics.threads import share_out


def features(
    images: Pixels, kind: str, warps: Warps | None = None, out: Pixels | None = None
) -> Pixels:
    """`kind` is `model.features`. `out` may be an earlier result, whose memory is used again."""
    if kind == "pixels" and not warps:
        return flat(images)
    rows = (
        np.empty((len(images), feature_count(kind, images.shape[1])), np.uint8)
        if out is None
        else out
    )

    def fill(part: slice) -> None:
        stacks = stacked(images[part])
        if warps:
            stacks = warps.applied(stacks, part.start // DEPTH)
        unstack(directions(stacks, GRIDS[kind]) if kind in GRIDS else stacks, rows[part])

    share_out(fill, len(images))
    return rows
