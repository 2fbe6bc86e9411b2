"""Exports a network to ONNX."""

from pathlib import Path

from pipeline.commands.overwriting import check_outputs
from pipeline.network.weights.onnx_file import save_onnx
from pipeline.network.weights.storage import load_network


def run(model: Path, output: Path | None) -> None:
    output = output or model.with_suffix(".onnx")
    check_outputs("--output", [output], model, [])
    save_onnx(load_network(model), output)
    print(f"Wrote {output}")
