"""A network as an ONNX graph, from uint8 pictures to labels and scores."""

from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.images.deskewing import LEAST_VARIANCE, MOST_SLANT
from pipeline.network.model import Network
from pipeline.network.prediction import layers_of

try:
    import onnx
except ModuleNotFoundError:
    raise UserError("this needs the onnx package: pip install onnx") from None

# The steps of images/deskewing.py. `y` and `x` run from -1 to 1 across the picture.
_DESKEW = """
    ink = Cast <to = 11> (images)
    sum = ReduceSum (ink, picture_axes)
    mass = Max (sum, one)
    share = Div (ink, mass)
    share_y = Mul (share, y)
    share_x = Mul (share, x)
    mean_y = ReduceSum (share_y, picture_axes)
    mean_x = ReduceSum (share_x, picture_axes)
    from_mean_y = Sub (y, mean_y)
    moment = Mul (share, from_mean_y)
    moment_y = Mul (moment, y)
    moment_x = Mul (moment, x)
    variance = ReduceSum (moment_y, picture_axes)
    covariance = ReduceSum (moment_x, picture_axes)
    divisor = Max (variance, least_variance)
    ratio = Div (covariance, divisor)
    slant = Clip (ratio, least_slant, most_slant)
    lean = Mul (slant, y)
    centred_x = Add (mean_x, x)
    columns = Add (centred_x, lean)
    rows = Add (mean_y, y)
    column_places = Unsqueeze (columns, last_axis)
    row_places = Unsqueeze (rows, last_axis)
    places = Concat <axis = -1> (column_places, row_places)
    grid = Cast <to = 1> (places)
    channels = Unsqueeze (given, channel_axis)
    sampled = GridSample <align_corners = 1> (channels, grid)
    flattened = Squeeze (sampled, channel_axis)
    rounded = Round (flattened)
    distances = Abs (grid)
    distance = ReduceMax <axes = [-1], keepdims = 0> (distances)
    inside = LessOrEqual (distance, edge)
    pixels = Where (inside, rounded, no_ink)
"""


def save_onnx(network: Network, path: Path) -> None:
    try:
        model = _graph(network)
        onnx.checker.check_model(model)
    except (onnx.parser.ParseError, onnx.checker.ValidationError) as error:
        names = ", ".join(dict.fromkeys(network.activations))
        problem = str(error).strip().splitlines()[0][:200]
        raise UserError(
            f"ONNX's opset 17 cannot take one of the activations {names}: {problem}"
        ) from error
    write_bytes(path, model.SerializeToString())


def _graph(network: Network) -> Any:
    side, last = network.preparation.side, len(network.weights) - 1
    scale, blank = network.preparation.input_scaling
    constants: dict[str, Any] = {"scale": scale, "blank": blank}
    steps = [
        "given = Cast <to = 1> (images)",
        _DESKEW if network.preparation.deskew else "pixels = Identity (given)",
    ]
    if network.preparation.deskew:
        constants |= _deskew_constants(side)
    steps += ["flat = Flatten (pixels)", "scaled = Mul (flat, scale)", "y0 = Add (scaled, blank)"]
    for n, (name, layer) in enumerate(zip(network.activations, layers_of(network), strict=True)):
        if not (operator := layer.activation.onnx):
            raise UserError(
                f"ONNX cannot take the activation {name}: "
                "its entry in pipeline/network/activations.py names no operator"
            )
        constants |= {f"weights{n}": network.weights[n], f"biases{n}": network.biases[n]}
        steps.append(f"z{n} = Gemm (y{n}, weights{n}, biases{n})")
        steps.append(f"{'scores' if n == last else f'y{n + 1}'} = {operator} (z{n})")
    steps.append(f"labels = ArgMax <axis = 1, keepdims = 0> (z{last})")
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17], producer_name: "digit-pipeline">
        digits (uint8[N, {side}, {side}] images)
        => (int64[N] labels, float[N, {network.sizes[-1]}] scores) {{ {" ".join(steps)} }}
    """)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def _deskew_constants(side: int) -> dict[str, Any]:
    centre = (side - 1) / 2
    y, x = (np.indices((side, side)) - centre) / centre
    return {
        "y": y,
        "x": x,
        "one": 1.0,
        "least_variance": LEAST_VARIANCE / centre**2,
        "least_slant": -MOST_SLANT,
        "most_slant": MOST_SLANT,
        "edge": np.float32(1),
        "no_ink": np.float32(0),
        "picture_axes": [1, 2],
        "channel_axis": [1],
        "last_axis": [-1],
    }
