"""The `digits` command. A subcommand is imported only when run, so that --help answers at once.

To add one, give it a function here for its arguments, and a `run` in pipeline/commands/NAME.py.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from pipeline.base.workspace import Workspace
from pipeline.commands.overwriting import refuse_to_overwrite_results
from pipeline.terminal.program import as_a_command

_RUN = "a run's folder, a git revision or a DVC experiment"


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="digits", description="Tools around the digit pipeline.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *arguments: Callable[[ArgumentParser], None]) -> None:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        for add_to in arguments:
            add_to(subparser)

    command("init", "write a complete project, ready for `dvc repro`", _init)
    command("read", "read the numbers in photos, scans and drawings", _read)
    command("predict", "classify pictures of one digit each, or tables", _model, _data, _predict)
    command("evaluate", "score a network on labelled data", _model, _data, _evaluate)
    command("draw", "serve a drawing pad on this machine", _draw)
    command("collect", "cut a sheet of your digits into training and test pictures", _collect)
    command("recover", "bring back data that was collected or trained on, and is gone")
    command("show", "print a run's scores, digit by digit", _one_run)
    command("experiments", "list the DVC experiments on this commit, with what each changed")
    command("compare", "say how two runs or groups differ, and whether it is luck", _compare)
    command("report", "write one HTML page about a run, or about a sweep", _one_run, _report)
    command("check", "compute a commit's results again, and say if they are genuine", _check)
    command("merge", "merge a branch's settings, and make the results afresh", _merge)
    command("onnx", "export a network to ONNX", _model, _onnx)
    command("verify", "train tiny networks and compare their hashes with the recorded ones")
    return parser


def _model(parser: ArgumentParser) -> None:
    default = Workspace().network
    parser.add_argument(
        "--model", type=Path, default=default, metavar="FILE", help=f"default: {default}"
    )


def _data(parser: ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    parser.add_argument(
        "--as-is", action="store_true", help="do not look for the digit in picture files"
    )
    parser.add_argument(
        "-S", "--set", dest="overrides", action="append", default=[], metavar="data.KEY=VALUE",
        help="how to read a data file, as in params.yaml",
    )  # fmt: skip


def _one_run(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", default=".", metavar="RUN", help=f"{_RUN}; default: the workspace"
    )


def _init(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def _read(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the reader's own")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    parser.add_argument(
        "--boxes", type=Path, metavar="DIR", help="save each picture with its boxes drawn, as PNG"
    )


def _collect(parser: ArgumentParser) -> None:
    parser.add_argument("photo", type=Path, metavar="PHOTO", help="a row for each digit, 0 to 9")
    parser.add_argument("--text", help='what is written instead, with / between rows: "2027 / 314"')


def _predict(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    parser.add_argument(
        "--save-inputs", type=Path, metavar="DIR", help="save what the network saw, as PNG"
    )
    parser.add_argument(
        "--submission", type=_output, metavar="FILE", help="write Kaggle's ImageId,Label table"
    )


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="anything that data.path may be")


def _draw(parser: ArgumentParser) -> None:
    about = f"default: {Workspace().network}, or without it the reader's own"
    parser.add_argument("--model", type=Path, metavar="FILE", help=about)
    parser.add_argument(
        "--port", type=int, default=8028, help="default: %(default)s; 0 for any free one"
    )


def _compare(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=f"{_RUN}; several, with commas; or a sweep's folder")
    parser.add_argument("b", metavar="B", nargs="?", help="another; default: the workspace")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    formats.add_argument("--md", dest="as_markdown", action="store_true", help="print Markdown")


def _report(parser: ArgumentParser) -> None:
    _add_output(parser, "default: report.html in the run's folder, or here for a revision")


def _check(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", default="HEAD", metavar="REVISION",
        help="a git revision or a DVC experiment, whose code will be run; default: HEAD",
    )  # fmt: skip
    parser.add_argument(
        "--strict", action="store_true", help="fail also if only dvc.lock is out of date"
    )


def _merge(parser: ArgumentParser) -> None:
    parser.add_argument(
        "branch", nargs="?", metavar="BRANCH", help="default: finish git's merge or rebase"
    )


def _onnx(parser: ArgumentParser) -> None:
    _add_output(parser, "default: beside the model, as .onnx")


def _add_output(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("-o", "--output", type=_output, metavar="FILE", help=about)


def _output(text: str) -> Path:
    refuse_to_overwrite_results(Path(text))
    return Path(text)


def main() -> None:
    with as_a_command():
        arguments = vars(_parser().parse_args())
        import_module(f"pipeline.commands.{arguments.pop('command')}").run(**arguments)


if __name__ == "__main__":
    main()
