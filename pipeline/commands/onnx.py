"""Exports a network to ONNX."""

from pathlib import Path

from pipeline.base.errors import UserError
from pipeline.weights.files import load_network
from pipeline.weights.onnx_file import save_onnx


def run(model: Path, output: Path | None) -> None:
    output = output or model.with_suffix(".onnx")
    if output.resolve() == model.resolve():
        raise UserError(f"that would overwrite the weights in {model}; choose another --output")
    save_onnx(load_network(model), output)
    print(f"Wrote {output}")
