"""Digits in any format to .npy files: train, validation, test and own_test."""

from pipeline.base.digits import Digits, save_digits
from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.origin import save_data_settings
from pipeline.base.preparation import save_preparation
from pipeline.base.private_data import keep_copies
from pipeline.base.workspace import Workspace
from pipeline.datasets.arrays import NeedsSetting
from pipeline.datasets.loading import load_dataset
from pipeline.datasets.overview import example_sheet, summary
from pipeline.settings.resolved import load_resolved
from pipeline.settings.schema import Data
from pipeline.terminal.program import as_a_command


def convert(data: Data, workspace: Workspace) -> None:
    def draw(digits: Digits, names: tuple[str, ...] = ()) -> str:
        write_bytes(workspace.examples, example_sheet(digits, names))
        return str(workspace.examples)

    keep_copies(data.path, data.own)
    try:
        parts, preparation, notes = load_dataset(data)
    except NeedsSetting as question:
        if not question.digits:
            raise
        raise UserError(f"{question}; look at {draw(question.digits)}") from None
    print(*notes, sep="\n")
    for name, digits in parts.items():
        save_digits(digits, workspace.converted, name)
    save_preparation(preparation, workspace.converted)
    save_data_settings(data, workspace.converted)
    print(summary(parts, preparation.classes))
    print(f"Examples of each class are in {draw(parts['train'], preparation.classes)}")


if __name__ == "__main__":
    with as_a_command():
        convert(load_resolved().data, Workspace())
