"""Per-sample SGD, time per update"""

from dataclasses import replace

from benchmarks.jobs import Job, check_same_learning, dataset, recipe
from benchmarks.peers import with_jax, with_numpy, with_torch
from benchmarks.timing import Entry, race

CASES = [("bigmoyan", 15, 3), ("bigmoyan", 100, 3), ("bigmoyan", 200, 3)]
CASES += [("rashid", 100, 2), ("rashid", 200, 2)]


def peers(job: Job) -> dict[str, Entry]:
    return {
        "JAX": with_jax.per_sample(job),
        "PyTorch": with_torch.per_sample(job.first(2000)),
        "NumPy loop": with_numpy.per_sample(job.first(2000)),
    }


def main() -> None:
    for name, units, target in CASES:
        settings = recipe(name, f"model.hidden=[{units}]")
        job = Job(dataset()[0], settings.model, replace(settings.train, epochs=1)).first(20_000)
        check_same_learning(job.first(50), peers(job.first(50)))
        entries = {"ours": job.ours(), **peers(job)}
        entries["scikit-learn"] = with_numpy.scikit_learn(job.first(500))
        race(f"{name}, {units} units", entries, "µs", target)
