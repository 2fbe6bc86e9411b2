"""Each training image, followed by its rotated copies."""

from pipeline.base.digits import Digits, load_digits, save_digits
from pipeline.base.errors import reported_in_one_line
from pipeline.base.workspace import Workspace
from pipeline.configuration.resolved import load_resolved
from pipeline.images.rotation import with_rotations
from pipeline.settings import Augment


def augment(settings: Augment, workspace: Workspace) -> None:
    images, labels = load_digits(workspace.converted, "train")
    copies = 1 + len(settings.angles)
    digits = Digits(with_rotations(images, settings.angles), labels.repeat(copies))
    save_digits(digits, workspace.augmented, "train")
    angles = ", ".join(f"{angle:g}" for angle in settings.angles) or "none"
    print(f"{len(labels):,} training images became {len(digits.labels):,} (angles: {angles})")


if __name__ == "__main__":
    with reported_in_one_line():
        augment(load_resolved().augment, Workspace())
