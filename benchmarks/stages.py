"""The default pipeline, as whole processes"""

from functools import partial

from benchmarks.processes import scratch_project, seconds_and_megabytes
from benchmarks.timing import Entry, limit, race

STAGES = ("configure", "inventory", "convert", "augment", "train", "evaluate", "export")


def main() -> None:
    races()
    first_runs()


def races() -> None:
    with scratch_project() as project:

        def script(name: str) -> Entry:
            return Entry(
                partial(project.run, "python", f"benchmarks/peers/{name}.py", project.path.parent)
            )

        entries = {"ours": Entry(lambda: project.repro("--force"))}
        entries |= {"JAX": script("jax_script"), "scikit-learn": script("plain_script")}
        race("dvc repro --force", entries, "s", 1.5, rounds=3)
        race(
            "python -m pipeline",
            {"ours": Entry(project.app), "JAX": entries["JAX"]},
            "s",
            1.5,
            rounds=3,
        )


def first_runs() -> None:
    with scratch_project() as project:
        # Training is cut short so that its own variation does not hide the compiler's time.
        project.edit("params.yaml", "max_updates: null", "max_updates: 500")
        last = "default"
        for name, most in {"default": 10, "fast": 15, "convolutional": 15}.items():
            project.edit("params.yaml", f"recipe: {last}", f"recipe: {name}")
            last = name
            project.environment["NUMBA_CACHE_DIR"] = str(project.path.parent / f"cache-{name}")
            cold, warm = ([seconds_and_megabytes(project, s) for s in STAGES] for _ in range(2))
            peak = max(megabytes for _, megabytes in cold + warm)
            limit(
                f"`{name}`, peak memory of any stage, even while compiling",
                peak,
                " MB",
                1000 if name == "convolutional" else 500,
            )
            extra = sum(seconds for seconds, _ in cold) - sum(seconds for seconds, _ in warm)
            limit(f"`{name}`, one-off compilation", extra, " s", most)
