"""Mini-batches with ReLU and cross-entropy, time per update; SGD with momentum unless named"""

from dataclasses import replace
from pathlib import Path

from benchmarks.jobs import FASHION, MNIST, Job, check_same_learning, dataset
from benchmarks.peers import with_jax, with_numpy, with_torch
from benchmarks.timing import Entry, race
from pipeline.settings.schema import Model, Train

NETWORKS = [(200,), (800,), (1024, 512)]
CASES = [(MNIST, hidden, 128, 2) for hidden in NETWORKS]
CASES += [(MNIST, hidden, 128, 2) for hidden in [(430,), (700,), (900, 400)]]
CASES += [(FASHION, hidden, 128, 2) for hidden in NETWORKS]
CASES += [(MNIST, (300,), 32, 1), (MNIST, (300,), 512, 1), (MNIST, (300, 100), 128, 1)]
CASES += [(FASHION, (300,), 32, 2), (FASHION, (300,), 512, 2)]


def batch_job(path: Path, hidden: tuple[int, ...], batch_size: int) -> Job:
    train = Train(batch_size=batch_size, learning_rate=0.1, momentum=0.9, shuffle=False)
    return Job(dataset(path)[0], Model(hidden), train).first(20_000)


def peers(job: Job) -> dict[str, Entry]:
    return {
        "JAX": with_jax.batches(job),
        "PyTorch": with_torch.batches(job),
        "scikit-learn": with_numpy.scikit_learn(job.first(4096)),
    }


def main() -> None:
    for path, hidden, batch_size, target in CASES:
        title = f"{path.name}, 784-{'-'.join(map(str, hidden))}-10, batch {batch_size}"
        if not path.exists():
            print(f"  {title}: skipped; set FASHION_MNIST to its folder")
            continue
        job = batch_job(path, hidden, batch_size)
        check_same_learning(job.first(4 * batch_size), peers(job.first(4 * batch_size)))
        race(title, {"ours": job.ours(), **peers(job)}, "µs", target)

    job = batch_job(MNIST, (800,), 128)
    job = replace(job, train=replace(job.train, optimizer="adam", learning_rate=0.001))
    check_same_learning(job.first(512), peers(job.first(512)))  # each draws its own dropout
    job = replace(job, train=replace(job.train, dropout=0.2))
    race("mnist, 784-800-10, Adam and dropout", {"ours": job.ours(), **peers(job)}, "µs", 1.5)
