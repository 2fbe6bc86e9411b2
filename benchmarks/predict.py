"""`digits predict`, as whole processes"""

from functools import partial

import numpy as np
from PIL import Image

from benchmarks.jobs import dataset
from benchmarks.processes import scratch_project
from benchmarks.timing import Entry, limit, medians


def phone_photo(digit: np.ndarray) -> Image.Image:
    """12 megapixels, with uneven light, and sensor noise so that the file has a real size."""
    ink = np.asarray(Image.fromarray(digit).resize((2000, 2000), Image.Resampling.BICUBIC))
    grey = np.linspace(150, 230, 4000) * (1 - np.pad(ink, ((500, 500), (1000, 1000))) / 300)
    noise = np.random.default_rng(0).normal(0, 4, (*grey.shape, 3))
    return Image.fromarray((grey[..., None] + noise).clip(0, 255).astype(np.uint8))


def main() -> None:
    images = dataset()[1].images
    with scratch_project() as project:
        project.repro("train")
        phone_photo(images[0]).save(project.path / "photo.jpg", quality=92)
        for folder, side in {"small": 28, "scans": 200}.items():
            (project.path / folder).mkdir()
            for n, image in enumerate(images[:1000]):
                picture = Image.fromarray(255 - image).resize((side, side))
                picture.save(project.path / folder / f"{n}.png")
        paths = "small/0.png", "photo.jpg", "small", "scans"
        entries = {path: Entry(partial(project.digits, "predict", path)) for path in paths}
        one, photo, small, scans = medians(entries, rounds=5).values()
        print(f"  one 28x28 picture: {one:.2f} s")
        limit("a 12-megapixel JPEG, over that", photo / one, "x", 1.5)
        for side, seconds in {28: small, 200: scans}.items():
            print(f"  1,000 pictures of {side}x{side}, over that: {seconds / one:.2f}x")
