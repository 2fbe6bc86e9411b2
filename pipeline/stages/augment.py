"""Each training image, followed by its rotated copies."""

from dataclasses import asdict

from pipeline.base.digits import load_digits, save_digits
from pipeline.base.origin import hashes_of_code, save_origin
from pipeline.base.workspace import Workspace
from pipeline.images.augmentation import augmented
from pipeline.settings.resolved import load_resolved
from pipeline.settings.schema import Augment
from pipeline.terminal.program import as_a_command


def augment(settings: Augment, workspace: Workspace) -> None:
    originals = load_digits(workspace.converted, "train")
    digits = augmented(originals, settings)
    save_digits(digits, workspace.augmented, "train")
    origin = {
        "settings": {"augment": asdict(settings)},
        "data": {"train": originals.sha256()},
        "code": hashes_of_code("stages/augment.py"),
    }
    save_origin(workspace.augmented, origin)
    angles = ", ".join(f"{angle:g}" for angle in settings.angles) or "none"
    before, after = len(originals.labels), len(digits.labels)
    print(f"{before:,} training images became {after:,} (angles: {angles})")


if __name__ == "__main__":
    with as_a_command():
        augment(load_resolved().augment, Workspace())
