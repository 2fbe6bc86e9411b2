"""Digits in any format to .npy files: training, validation and test."""

from pipeline.base.digits import Digits, save_digits
from pipeline.base.files import write_bytes
from pipeline.base.preparation import Preparation, save_preparation
from pipeline.base.workspace import Workspace
from pipeline.datasets.parts import load_parts
from pipeline.datasets.sheet import example_sheet
from pipeline.datasets.summary import summary
from pipeline.settings.resolved import load_resolved
from pipeline.settings.schema import Data
from pipeline.terminal.program import as_a_command


def convert(data: Data, workspace: Workspace) -> None:
    def draw(digits: Digits) -> str:
        write_bytes(workspace.examples, example_sheet(digits))
        return str(workspace.examples)

    parts = load_parts(data, print, draw)
    for name, digits in parts.items():
        save_digits(digits, workspace.converted, name)
    save_preparation(Preparation(parts["train"].images.shape[1]), workspace.converted)
    print(summary(parts))
    print(f"Examples of each class are in {draw(parts['train'])}")


if __name__ == "__main__":
    with as_a_command():
        convert(load_resolved().data, Workspace())
