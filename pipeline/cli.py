"""The `digits` command. A subcommand is imported only when run, so that --help answers at once."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from pipeline.base.workspace import Workspace
from pipeline.terminal.program import as_a_command

_PURPOSES = {
    "init": "write a complete project, ready for `dvc repro`",
    "predict": "read the digits in pictures, folders of pictures, or tables",
    "evaluate": "score a network on labelled data, digit by digit",
    "draw": "serve a drawing pad on this machine",
    "compare": "say how two runs differ, and whether the test set can tell them apart",
    "report": "write one HTML page about a run",
    "onnx": "export a network to ONNX",
    "verify": "train four tiny networks and compare their hashes with the recorded ones",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="digits", description="Tools around the digit pipeline.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    init, predict, evaluate, draw, compare, report, onnx, _ = (
        commands.add_parser(name, help=purpose, description=purpose).add_argument
        for name, purpose in _PURPOSES.items()
    )
    file: dict[str, Any] = {"type": Path, "metavar": "FILE"}

    for add in (predict, evaluate, draw, onnx):
        add("--model", default=Workspace().network, help="default: %(default)s", **file)
    for add in (predict, evaluate):
        add("--json", dest="as_json", action="store_true", help="print JSON")
        add("--as-is", action="store_true", help="do not look for the digit in picture files")
        add(
            "-S", "--set", dest="overrides", action="append", default=[], metavar="data.KEY=VALUE",
            help="how to read a data file, as in params.yaml",
        )  # fmt: skip

    init("folder", type=Path, metavar="DIR")
    predict("paths", type=Path, nargs="+", metavar="PATH")
    predict("--save-inputs", type=Path, metavar="DIR", help="save what the network saw, as PNG")
    predict("--submission", help="write Kaggle's ImageId,Label table", **file)
    evaluate("path", type=Path, metavar="PATH", help="anything that data.path may be")
    draw("--port", type=int, default=8028, help="default: %(default)s; 0 for any free one")
    compare("a", metavar="A", help="a git revision, a DVC experiment or a run's folder")
    compare("b", metavar="B", nargs="?", default=".", help="another; default: the workspace")
    report("folder", type=Path, nargs="?", default=Path(), metavar="RUN", help="a run's folder")
    report("-o", "--output", help="default: report.html in the run's folder", **file)
    onnx("-o", "--output", help="default: beside the model, as .onnx", **file)
    return parser


def main() -> None:
    with as_a_command():
        arguments = vars(_parser().parse_args())
        import_module(f"pipeline.commands.{arguments.pop('command')}").run(**arguments)


if __name__ == "__main__":
    main()
