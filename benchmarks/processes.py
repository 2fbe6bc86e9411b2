"""Whole commands, in a scratch copy of the project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.project import Project

# A child's peak memory starts at its parent's, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", sys.argv[1]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


@contextmanager
def scratch_project() -> Iterator[Project]:
    with TemporaryDirectory() as folder:
        project = Project.from_checkout(Path(folder, "project"))
        del project.environment["NUMBA_NUM_THREADS"]
        yield project


def seconds_and_megabytes(project: Project, stage: str) -> tuple[float, float]:
    seconds, megabytes = project.run("python", "-c", _MEASURE, f"pipeline.stages.{stage}").split()
    return float(seconds), float(megabytes)
