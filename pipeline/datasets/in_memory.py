"""A caller's own arrays, in the form that a file's arrays are given."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import Labels, Pair, Pictures
from pipeline.datasets.arrays import NamedArray
from pipeline.datasets.limits import check_side, is_square


def given_pictures(images: ArrayLike) -> Pictures:
    values = np.asarray(images)
    if values.ndim == 2 and is_square(values.shape[1]):
        side = math.isqrt(values.shape[1])
        values = values.reshape(-1, side, side)
    is_stack = values.ndim == 3 and values.shape[1] == values.shape[2]
    if not (is_stack and values.size and values.dtype.kind in "biuf"):
        raise UserError(
            "images must be numbers of shape (N, side, side) or (N, side * side), not "
            f"{values.dtype} of shape {values.shape}; for one image, pass [image]"
        )
    check_side("images", *values.shape[1:])
    return Pictures(values, NamedArray("images", "", values))


def given_pair(pictures: Pictures, labels: ArrayLike) -> Pair:
    values = np.asarray(labels)
    if values.ndim == 2 and pictures.total == values.size:  # a single row or column
        values = values.ravel()
    if values.ndim not in (1, 2) or len(values) != pictures.total:
        raise UserError(f"{pictures.total} images need as many labels, not shape {values.shape}")
    return Pair(pictures, Labels(values, NamedArray("labels", "", values)))
