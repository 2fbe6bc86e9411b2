"""`digits read` against RapidOCR, on one core each"""

import csv
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import rapidocr
from PIL import Image

from benchmarks.timing import limit
from pipeline import api
from tests.photographing import page_of
from tests.project import ROOT
from tests.transcripts import similarity, unseen_writers

SAMPLES = ROOT.parent / "shared/samples"
_MODELS = {"Det": "*_det_*", "Cls": "*_cls_*", "Rec": "*_rec_*"}
_PAPERS = ({}, {"lines": "ruled"}, {"lines": "squared"}, {"table": "around"}, {"shadow": 0.5})

Case = tuple[Path, str]


def rapid_reader() -> Callable[[Path], str]:
    """With the models inside its wheel, named so that it fetches none."""
    folder = Path(rapidocr.__file__).with_name("models")
    params = {f"{part}.model_path": str(next(folder.glob(name))) for part, name in _MODELS.items()}
    params |= {"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    cv2.setNumThreads(1)
    engine = rapidocr.RapidOCR(params=params)
    return lambda path: "".join(engine(path).txts or ())


def composed(folder: Path) -> Iterator[Case]:
    """Made-up photos of four rows by one unseen writer, at 1,600 x 1,200."""
    rng, writers = np.random.default_rng(0), unseen_writers()
    for n in range(20):
        digits = writers[n % len(writers)]
        rows = [[digits[k] for k in rng.integers(len(digits), size=8)] for _ in range(4)]
        pictures = [[picture for picture, _ in row] for row in rows]
        grey = page_of(pictures, rng, size=80, pen=5, shape=(1200, 1600), **_PAPERS[n % 5])
        Image.fromarray(grey).save(folder / f"{n}.jpg")
        yield folder / f"{n}.jpg", "".join(str(digit) for row in rows for _, digit in row)


def real(cheques: bool) -> list[Case]:
    rows = csv.DictReader((SAMPLES / "pages.tsv").read_text().splitlines(), delimiter="\t")
    wanted = (row for row in rows if (row["kind"] == "cheque") == cheques)
    return [(SAMPLES / "pages" / row["file"], row["text"]) for row in wanted]


def measure(read: Callable[[Path], str], cases: list[Case]) -> tuple[float, float]:
    """The mean similarity, and the processor's seconds for a picture, with decoding."""
    read(cases[0][0])
    start = time.process_time()
    texts = [re.sub(r"\D", "", read(path)) for path, _ in cases]
    seconds = (time.process_time() - start) / len(cases)
    return fmean(map(similarity, texts, (text for _, text in cases))), seconds


def main() -> None:
    readers = {"ours": lambda path: api.read(path)["text"], "RapidOCR": rapid_reader()}
    with TemporaryDirectory() as folder:
        sets = {"composed pages": list(composed(Path(folder)))}
        if SAMPLES.is_dir():
            sets |= {"real pages": real(cheques=False), "cheques": real(cheques=True)}
        for title, cases in sets.items():
            results = {name: measure(read, cases) for name, read in readers.items()}
            said = (f"{name} {right:.1%} in {s:.3f} s" for name, (right, s) in results.items())
            print(f"  {len(cases)} {title}: {', '.join(said)}")
            limit("  our time over theirs", results["ours"][1] / results["RapidOCR"][1], "x", 0.1)
