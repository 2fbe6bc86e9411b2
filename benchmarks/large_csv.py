"""Large CSV files, as whole processes"""

import statistics
from functools import partial

import numpy as np
import polars as pl

from benchmarks.jobs import dataset
from benchmarks.processes import scratch_project, seconds_and_megabytes
from benchmarks.timing import Entry, limit, race

BARE_READS = {
    "Polars": "import polars as pl; "
    "pl.read_csv('digits.csv', has_header=False, schema={str(n): pl.UInt8 for n in range(785)})",
    "pyarrow": "from pyarrow import csv; names = [str(n) for n in range(785)]; "
    "csv.read_csv('digits.csv', csv.ReadOptions(column_names=names, block_size=2**24), "
    "convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, 'uint8')))",
    "numpy.loadtxt": "import numpy; numpy.loadtxt('digits.csv', 'uint8', delimiter=',')",
}


def main() -> None:
    images, labels = dataset()[0]
    table = pl.DataFrame(np.c_[labels, images.reshape(-1, 784)])
    text = table.write_csv(include_header=False).encode()
    with scratch_project() as project:
        (project.path / "digits.csv").write_bytes(text)
        project.edit("params.yaml", "data/raw/mnist", "digits.csv")
        project.edit("params.yaml", "epochs: null", "epochs: 1")
        project.repro("train")
        entries = {"ours": Entry(partial(project.run, "python", "-m", "pipeline.stages.convert"))}
        for name, code in BARE_READS.items():
            entries[name] = Entry(partial(project.run, "python", "-c", code))
        race("converting 60,000 rows, against just reading them", entries, "s", 1 / 1.5, rounds=7)

        small = statistics.median(seconds_and_megabytes(project, "convert")[0] for _ in range(3))
        with open(project.path / "digits.csv", "ab") as file:
            file.writelines([text] * 9)
        large = statistics.median(seconds_and_megabytes(project, "convert")[0] for _ in range(3))
        limit("time for ten times the rows", large / small, "x", 11)
        for stage, folder in {
            "convert": "converted",
            "augment": "augmented",
            "train": "augmented",
        }.items():
            _, megabytes = seconds_and_megabytes(project, stage)
            data = (
                sum(f.stat().st_size for f in project.path.glob(f"data/{folder}/*_images.npy"))
                / 1e6
            )
            limit(
                f"peak memory of {stage}, for {data:.0f} MB of pixels",
                megabytes,
                " MB",
                2 * data + 300,
            )
