"""A network as an ONNX graph, from uint8 pictures to labels and scores."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.images.augmentation import with_rotations
from pipeline.network.layers import Layer
from pipeline.network.model import Network
from pipeline.network.prediction import inputs_for, outputs
from pipeline.network.weights.onnx_preparation import preparation_steps

try:
    import onnx
    from onnx.reference import ReferenceEvaluator
except ModuleNotFoundError:
    raise UserError("this needs the onnx package: pip install onnx") from None

_OPSET = 17
_TOLERANCE = 1e-4  # of a layer's largest output; ONNX adds in another order


def save_onnx(network: Network, path: Path) -> None:
    """Save nothing unless the graph computes what the network computes."""
    model = _graph(network)
    _check_agreement(model, network)
    write_bytes(path, model.SerializeToString())


def _graph(network: Network) -> Any:
    side, names = network.preparation.side, _signal_names(network)
    steps, constants = preparation_steps(network.preparation)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": {_OPSET}], producer_name: "digit-pipeline">
        digits (uint8[N, {side}, {side}] images)
        => (int64[N] labels, float[N, {network.sizes[-1]}] scores) {{ {" ".join(steps)} }}
    """)
    for n, layer in enumerate(network.layers):
        model.graph.node.extend(_nodes(layer, {"x": names[n], "y": names[n + 1], "": ""}, n))
        constants |= {f"{name}_{n}": array for name, array in layer.arrays().items()}
    labels = network.preparation.labels
    are_numbers = bool(labels) and isinstance(labels[0], int)
    largest = "largest" if are_numbers else "labels"
    model.graph.node.append(
        onnx.helper.make_node("ArgMax", ["logits"], [largest], axis=1, keepdims=0)
    )
    if are_numbers:  # as for classes that count from 1
        model.graph.node.append(onnx.helper.make_node("Gather", ["numbers", largest], ["labels"]))
        constants["numbers"] = np.array(labels, np.int64)
    if labels:
        onnx.helper.set_model_props(model, {"classes": json.dumps(network.preparation.classes)})
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def _signal_names(network: Network) -> list[str]:
    """Return the graph's name for the first layer's input, and for each layer's output."""
    hidden = (f"signal{n}" for n in range(len(network.layers) - 2))
    return ["inputs", *hidden, "logits", "scores"]


def _nodes(layer: Layer, ends: dict[str, str], number: int) -> list[Any]:
    """Return the layer's operators. Its number keeps their other names apart from all others."""
    if not (operators := layer.onnx()):
        raise UserError(f"ONNX cannot take the layer {layer}: it names no ONNX operator")
    try:
        nodes = list(onnx.parser.parse_graph(f"layer () => () {{ {operators} }}").node)
    except onnx.parser.ParseError as error:
        raise UserError(f"ONNX cannot read the operators of {layer}: {_brief(error)}") from error
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [ends.get(name, f"{name}_{number}") for name in names]
    return nodes


def _check_agreement(model: Any, network: Network) -> None:
    images, names = _printed_digits(network.preparation.side), _signal_names(network)
    try:
        onnx.checker.check_model(model)
        with np.errstate(all="ignore"):
            found: Any = ReferenceEvaluator(model).run(names, {"images": images})
    except Exception as error:  # its operators raise all kinds
        raise UserError(f"ONNX's opset {_OPSET} cannot run the graph: {_brief(error)}") from error

    inputs, *signals = found
    # Pictures are rounded to bytes on the way, so a few inputs may be a level or two apart.
    level, _ = network.preparation.input_scaling
    if not np.abs(inputs - inputs_for(network, images)).mean() <= 0.1 * level:
        raise _disagreement("the preparation of the pictures")
    # From here on, both start from the graph's inputs.
    to_logits = Network(network.layers[:-1], network.preparation)
    z = to_logits.forward(inputs)
    for layer, theirs, ours in zip(network.layers, signals, to_logits.signals, strict=False):
        if not _agree(theirs, ours):
            raise _disagreement(f"the layer {layer}")
    if not (_agree(signals[-2], z) and _agree(signals[-1], outputs(network, signals[-2]))):
        raise _disagreement("the outputs")


def _agree(theirs: Floats, ours: Floats) -> bool:
    most = _TOLERANCE * np.abs(ours).max()
    return theirs.shape == ours.shape and bool(np.abs(theirs - ours).max() <= most)


def _disagreement(part: str) -> UserError:
    return UserError(
        f"the ONNX graph disagrees with the network in {part}, so it was not saved; "
        "after an edit to that code, its ONNX operators must do the same"
    )


def _printed_digits(side: int) -> Pixels:
    """Return 0 to 9, upright and turned, so that the check needs no data."""
    font, images = ImageFont.load_default(96), []
    for digit in "0123456789":
        picture = Image.new("L", (112, 112))
        ImageDraw.Draw(picture).text((56, 56), digit, 255, font, anchor="mm", stroke_width=2)
        images.append(np.asarray(picture.resize((side, side), Image.Resampling.BOX)))
    return with_rotations(np.array(images), [15])


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
