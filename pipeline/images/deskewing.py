"""Stands slanted handwriting upright, so that the network need not learn every slant."""

import numpy as np
from numba import intp, uint8

from pipeline.base.arrays import Pixels
from pipeline.base.digits import flat
from pipeline.images.sampler import sample
from pipeline.numerics.kernels.compiler import compiled, given
from pipeline.numerics.threads import share_out

# A flat stroke has no slant to speak of; without these limits it would be sheared away.
LEAST_VARIANCE, MOST_SLANT = 1e-3, 1.5


def deskewed(images: Pixels) -> Pixels:
    """Each image with its centre of mass in the middle, sheared until its ink leans neither way."""
    rows, side = flat(images), images.shape[1]
    out = np.empty_like(rows)
    share_out(lambda part: _deskew(out[part], rows[part], side), len(rows))
    return out.reshape(images.shape)


@compiled(uint8[:, ::1], given(uint8, 2), intp)
def _deskew(out: Pixels, images: Pixels, side: int) -> None:
    centre = (side - 1) / 2
    rows, columns = np.empty(side * side, np.float32), np.empty(side * side, np.float32)
    for n in range(len(images)):
        image = images[n]
        mass = sum_y = sum_x = sum_yy = sum_xy = 0  # whole numbers, so the order cannot matter
        for y in range(side):
            ink = ink_x = 0
            for x in range(side):
                ink += image[np.uint64(y * side + x)]
                ink_x += image[np.uint64(y * side + x)] * x
            mass, sum_y, sum_x = mass + ink, sum_y + ink * y, sum_x + ink_x
            sum_yy, sum_xy = sum_yy + ink * y * y, sum_xy + ink_x * y
        mass = max(mass, 1)
        mean_y, mean_x = sum_y / mass, sum_x / mass
        variance, covariance = sum_yy / mass - mean_y * mean_y, sum_xy / mass - mean_x * mean_y
        slant = min(max(covariance / max(variance, LEAST_VARIANCE), -MOST_SLANT), MOST_SLANT)
        for y in range(side):
            for x in range(side):
                rows[np.uint64(y * side + x)] = mean_y + (y - centre)
                columns[np.uint64(y * side + x)] = mean_x + (x - centre) + slant * (y - centre)
        sample(out[n], image, side, rows, columns)
