"""The steps of images/ in ONNX's text syntax, each with the constants that it names."""

import math
from typing import Any

import numpy as np

from pipeline.base.preparation import GRIDS, Preparation
from pipeline.images.directions import FLOOR, GAIN, blur_weights
from pipeline.images.moments import LEAST_SPREAD, LEAST_VARIANCE, MOST_SLANT, SPREAD

# `y` and `x` run from -1 to 1 across the picture.
_MOMENTS = """
    ink = Cast <to = 11> (images)
    sum = ReduceSum (ink, picture_axes)
    mass = Max (sum, one)
    share = Div (ink, mass)
    share_y = Mul (share, y)
    share_x = Mul (share, x)
    mean_y = ReduceSum (share_y, picture_axes)
    mean_x = ReduceSum (share_x, picture_axes)
    from_mean_y = Sub (y, mean_y)
    from_mean_x = Sub (x, mean_x)
    moment = Mul (share, from_mean_y)
    moment_y = Mul (moment, y)
    moment_x = Mul (moment, x)
    variance = ReduceSum (moment_y, picture_axes)
    covariance = ReduceSum (moment_x, picture_axes)
    divisor = Max (variance, least_variance)
    ratio = Div (covariance, divisor)
    slant = Clip (ratio, least_slant, most_slant)
"""
_RESCALE = """
    leaning = Mul (slant, from_mean_y)
    upright_x = Sub (from_mean_x, leaning)
    square_x = Mul (upright_x, upright_x)
    moment_xx = Mul (share, square_x)
    variance_x = ReduceSum (moment_xx, picture_axes)
    height_squared = Max (variance, least_spread_squared)
    width_squared = Max (variance_x, least_spread_squared)
    height = Sqrt (height_squared)
    width = Sqrt (width_squared)
    longer = Max (height, width)
    area_y = Mul (height, longer)
    area_x = Mul (width, longer)
    size_y = Sqrt (area_y)
    size_x = Sqrt (area_x)
    step_y = Div (size_y, spread)
    step_x = Div (size_x, spread)
    down = Mul (step_y, y)
    across = Mul (step_x, x)
"""
_SAME_SCALE = "down = Identity (y) across = Identity (x)"
_SAMPLE = """
    lean = Mul (slant, down)
    centred_x = Add (mean_x, across)
    columns = Add (centred_x, lean)
    rows = Add (mean_y, down)
    column_places = Unsqueeze (columns, last_axis)
    row_places = Unsqueeze (rows, last_axis)
    places = Concat <axis = -1> (column_places, row_places)
    grid = Cast <to = 1> (places)
    sampled = GridSample <align_corners = 1> (given, grid)
    rounded = Round (sampled)
    distances = Abs (grid)
    distance = ReduceMax <axes = [-1], keepdims = 0> (distances)
    channel_distance = Unsqueeze (distance, channel_axis)
    inside = LessOrEqual (channel_distance, edge)
    pixels = Where (inside, rounded, no_ink)
"""
# A direction's part of the gradient is the smaller of two filters' results, if that is positive.
_DIRECTIONS = """
    first = Conv <pads = [1, 1, 1, 1]> (pixels, first_filters)
    second = Conv <pads = [1, 1, 1, 1]> (pixels, second_filters)
    smaller = Min (first, second)
    planes = Relu (smaller)
    blurred_across = MatMul (planes, blur_across)
    blurred = MatMul (blur_down, blurred_across)
    roots = Sqrt (blurred)
    gained = Mul (roots, gain)
    lowered = Sub (gained, floor)
    held = Clip (lowered, least_feature, most_feature)
    whole = Floor (held)
    features = Transpose <perm = [0, 2, 3, 1]> (whole)
"""


def preparation_steps(preparation: Preparation) -> tuple[list[str], dict[str, Any]]:
    """Return the operators that turn the graph's `images` into the first layer's `inputs`."""
    scale, blank = preparation.input_scaling
    constants: dict[str, Any] = {"scale": scale, "blank": blank, "channel_axis": [1]}
    steps = ["levels = Cast <to = 1> (images) given = Unsqueeze (levels, channel_axis)"]
    if preparation.deskew or preparation.rescale:
        steps += [_MOMENTS, _RESCALE if preparation.rescale else _SAME_SCALE, _SAMPLE]
        constants |= _moment_constants(preparation)
    else:
        steps.append("pixels = Identity (given)")
    if preparation.features in GRIDS:
        steps.append(_DIRECTIONS)
        constants |= _direction_constants(preparation.side, GRIDS[preparation.features])
    else:
        steps.append("features = Identity (pixels)")
    steps.append(
        "flat = Flatten (features) scaled = Mul (flat, scale) inputs = Add (scaled, blank)"
    )
    return steps, constants


def _moment_constants(preparation: Preparation) -> dict[str, Any]:
    side = preparation.side
    centre, most_slant = (side - 1) / 2, MOST_SLANT * preparation.deskew
    y, x = (np.indices((side, side)) - centre) / centre
    spreads = {
        "spread": SPREAD * side / centre,
        "least_spread_squared": (LEAST_SPREAD * side / centre) ** 2,
    }
    return {
        "y": y,
        "x": x,
        "one": 1.0,
        "least_variance": LEAST_VARIANCE / centre**2,
        "least_slant": -most_slant,
        "most_slant": most_slant,
        "edge": np.float32(1),
        "no_ink": np.float32(0),
        "picture_axes": [1, 2],
        "last_axis": [-1],
        **(spreads if preparation.rescale else {}),
    }


def _direction_constants(side: int, grid: int) -> dict[str, Any]:
    gx = np.outer([1, 2, 1], [-1, 0, 1])
    gy, filters = gx.T, []
    for _ in range(4):  # a direction along an axis and a diagonal one, then a quarter turn
        filters += [(gx - gy, gx + gy), (math.sqrt(2) * gx, math.sqrt(2) * gy)]
        gx, gy = gy, -gx
    first, second = np.array(filters, np.float32).swapaxes(0, 1)[:, :, np.newaxis]
    return {
        "first_filters": first,
        "second_filters": second,
        "blur_down": blur_weights(side, grid),
        "blur_across": blur_weights(side, grid).T,
        "gain": GAIN,
        "floor": FLOOR,
        "least_feature": np.float32(0),
        "most_feature": np.float32(255),
    }
