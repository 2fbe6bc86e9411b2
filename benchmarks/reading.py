"""`digits read` against RapidOCR, on one core each"""

import csv
import time
from collections.abc import Callable, Iterator
from functools import partial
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
Reader = Callable[[Path], str]


def rapid_readers() -> dict[str, Reader]:
    """With the models inside its wheel, named so that it fetches none."""
    folder = Path(rapidocr.__file__).with_name("models")
    params = {f"{part}.model_path": str(next(folder.glob(name))) for part, name in _MODELS.items()}
    params |= {"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    cv2.setNumThreads(1)
    engine = rapidocr.RapidOCR(params=params)

    def read(path: Path, find_rows: bool) -> str:
        return "".join(engine(path, use_det=find_rows, use_cls=False).txts or ())

    return {
        "RapidOCR": partial(read, find_rows=True),
        "RapidOCR, as one row": partial(read, find_rows=False),  # as a cheque's amount is
    }


def composed(folder: Path) -> Iterator[Case]:
    """Made-up photos of four rows by one unseen writer, at 1,600 x 1,200."""
    rng, writers = np.random.default_rng(0), unseen_writers()
    for n in range(20):
        digits = writers[n % len(writers)]
        rows = [[digits[k] for k in rng.integers(len(digits), size=8)] for _ in range(4)]
        pictures = [[picture for picture, _ in row] for row in rows]
        grey = page_of(pictures, rng, size=80, pen=5, shape=(1200, 1600), **_PAPERS[n % 5])
        Image.fromarray(grey).save(folder / f"{n}.jpg")
        yield folder / f"{n}.jpg", "/".join("".join(str(d) for _, d in row) for row in rows)


def real(cheques: bool) -> list[Case]:
    rows = csv.DictReader((SAMPLES / "pages.tsv").read_text().splitlines(), delimiter="\t")
    wanted = (row for row in rows if (row["kind"] == "cheque") == cheques)
    return [(SAMPLES / "pages" / row["file"], row["text"]) for row in wanted]


def measure(read: Reader, cases: list[Case]) -> tuple[list[float], float]:
    """Each picture's similarity, and the processor's seconds for one, with decoding."""
    read(cases[0][0])
    start = time.process_time()
    texts = [read(path) for path, _ in cases]
    seconds = (time.process_time() - start) / len(cases)
    return list(map(similarity, texts, (text for _, text in cases))), seconds


def main() -> None:
    readers = {"ours": lambda path: api.read(path)["text"], **rapid_readers()}
    with TemporaryDirectory() as folder:
        sets = {"composed pages": list(composed(Path(folder)))}
        if SAMPLES.is_dir():
            sets |= {"real pages": real(cheques=False), "cheques": real(cheques=True)}
        for title, cases in sets.items():
            results = {name: measure(read, cases) for name, read in readers.items()}
            print(f"  {len(cases)} {title}")
            for name, (scores, seconds) in results.items():
                print(f"    {name}: {fmean(scores):.1%} in {seconds:.3f} s")
            ours, *theirs = results.values()
            better = fmean(map(max, *(scores for scores, _ in theirs)))
            print(f"    RapidOCR, given its better reading of each picture: {better:.1%}")
            best = max(theirs, key=lambda result: fmean(result[0]))
            limit("  our time over that of its better way", ours[1] / best[1], "x", 0.1)
