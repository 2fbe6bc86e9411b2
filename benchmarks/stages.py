"""The default pipeline, as whole processes"""

from benchmarks.processes import scratch_project, seconds_and_megabytes
from benchmarks.timing import Entry, limit, race

STAGES = ("configure", "convert", "augment", "train", "evaluate", "export")


def main() -> None:
    with scratch_project() as project:
        script = "python", "benchmarks/peers/plain_script.py", str(project.path.parent)
        entries = {
            "ours": Entry(lambda: project.repro("--force")),
            "plain script": Entry(lambda: project.run(*script)),
        }
        race("dvc repro --force", entries, "s", 1.5, rounds=1)

        project.environment["NUMBA_CACHE_DIR"] = str(project.path.parent / "empty-cache")
        peaks = {stage: seconds_and_megabytes(project, stage)[1] for stage in STAGES}
        for stage, compiling in peaks.items():
            seconds, megabytes = seconds_and_megabytes(project, stage)
            print(f"  {stage}: {seconds:.2f} s, {megabytes:.0f} MB ({compiling:.0f} MB compiling)")
        limit("peak memory of any stage", max(peaks.values()), " MB", 500)

        # Training is cut short so that its own variation does not hide the compiler's time.
        project.edit("params.yaml", "max_updates: null", "max_updates: 20")
        project.environment["NUMBA_CACHE_DIR"] += "-again"
        cold, warm = (sum(seconds_and_megabytes(project, s)[0] for s in STAGES) for _ in range(2))
        limit("one-off compilation", cold - warm, " s", 10)
