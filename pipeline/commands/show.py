"""A finished run's scores, digit by digit."""

from pipeline.analysis.groups import the_run
from pipeline.network import scores


def run(name: str) -> None:
    recorded = the_run(name, "show")
    print(scores.table(recorded.matrix, recorded.classes))
    if own := recorded.mistakes.get("own"):
        print(scores.own_line(recorded.scores["own_accuracy"], own["samples"]))
    for note in recorded.staleness():
        print(note)
