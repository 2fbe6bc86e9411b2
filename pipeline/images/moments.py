"""Gives digits one slant and one size, so that the network need not learn them all."""

import numpy as np
from numba import boolean, intp, uint8

from pipeline.base.arrays import Pixels
from pipeline.base.digits import flat
from pipeline.images.sampler import sample
from pipeline.numerics.kernels.compiler import compiled, leaf, read_only
from pipeline.numerics.threads import share_out

# A flat stroke has no slant to speak of; without these limits it would be sheared away.
LEAST_VARIANCE, MOST_SLANT = 1e-3, 1.5
# Standard deviations of the ink, as shares of the side: what rescaling gives, and a floor.
SPREAD, LEAST_SPREAD = 3 / 14, 1 / 56


def normalised(images: Pixels, deskew: bool, rescale: bool) -> Pixels:
    """With either step, each image gets its centre of mass in the middle.

    `deskew` shears it until its ink leans neither way. `rescale` brings its longer axis to one
    spread, and takes the square root of its aspect ratio, so that a 1 stays narrower than a 0.
    """
    if not (deskew or rescale):
        return images
    rows, side = flat(images), images.shape[1]
    out = np.empty_like(rows)
    share_out(lambda part: _normalise(out[part], rows[part], side, deskew, rescale), len(rows))
    return out.reshape(images.shape)


@compiled(uint8[:, ::1], read_only(uint8, 2), intp, boolean, boolean)
def _normalise(out: Pixels, images: Pixels, side: int, deskew: bool, rescale: bool) -> None:
    centre = (side - 1) / 2
    rows, columns = np.empty(side * side, np.float32), np.empty(side * side, np.float32)
    for n in range(len(images)):
        mean_y, mean_x, yy, xy, xx = _moments(images[n], side)
        slant = min(max(xy / max(yy, LEAST_VARIANCE), -MOST_SLANT), MOST_SLANT) if deskew else 0.0
        step_y = step_x = 1.0
        if rescale:
            least = LEAST_SPREAD * side
            height = np.sqrt(max(yy, least * least))
            width = np.sqrt(max(xx - 2 * slant * xy + slant * slant * yy, least * least))
            step_y = np.sqrt(height * max(height, width)) / (SPREAD * side)
            step_x = np.sqrt(width * max(height, width)) / (SPREAD * side)
        for y in range(side):
            down = step_y * (y - centre)
            for x in range(side):
                rows[np.uint64(y * side + x)] = mean_y + down
                columns[np.uint64(y * side + x)] = mean_x + step_x * (x - centre) + slant * down
        sample(out[n], images[n], side, rows, columns)


@leaf
def _moments(image: Pixels, side: int) -> tuple[float, float, float, float, float]:
    """Return the ink's mean y and x, and then its variances and covariance."""
    mass = sum_y = sum_x = sum_yy = sum_xy = sum_xx = 0  # whole numbers, so the order cannot matter
    for y in range(side):
        ink = ink_x = 0
        for x in range(side):
            level = image[np.uint64(y * side + x)]
            ink, ink_x, sum_xx = ink + level, ink_x + level * x, sum_xx + level * x * x
        mass, sum_y, sum_x = mass + ink, sum_y + ink * y, sum_x + ink_x
        sum_yy, sum_xy = sum_yy + ink * y * y, sum_xy + ink_x * y
    mass = max(mass, 1)
    y0, x0 = sum_y / mass, sum_x / mass
    return y0, x0, sum_yy / mass - y0 * y0, sum_xy / mass - x0 * y0, sum_xx / mass - x0 * x0
