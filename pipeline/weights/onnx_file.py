"""A network as an ONNX graph, from uint8 pictures to labels and scores."""

from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.network.model import Network
from pipeline.network.prediction import layers_of
from pipeline.weights.onnx_preparation import preparation_steps

try:
    import onnx
except ModuleNotFoundError:
    raise UserError("this needs the onnx package: pip install onnx") from None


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
    steps, constants = preparation_steps(network.preparation)
    steps.append("y0 = Identity (inputs)")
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
