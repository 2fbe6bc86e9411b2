"""The picture of accuracy against seconds."""

from pathlib import Path

from matplotlib.figure import Figure

_COLOURS = "#0072b2", "#009e73", "#d55e00"


def draw(points: dict[str, list[tuple[str, float, float]]], path: Path) -> None:
    """Each point is a name, seconds and an accuracy. A line joins a contender's best ones."""
    figure = Figure((7.2, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for colour, (contender, runs) in zip(_COLOURS, points.items(), strict=True):
        runs = sorted((seconds, 100 * accuracy, name) for name, seconds, accuracy in runs)
        best = [run for n, run in enumerate(runs) if all(run[1] > other[1] for other in runs[:n])]
        axes.plot(*list(zip(*best, strict=True))[:2], "o-", color=colour, label=contender)
        axes.plot(*list(zip(*runs, strict=True))[:2], "o", color=colour, fillstyle="none")
        for seconds, accuracy, name in runs:
            if colour == _COLOURS[0] and name.isalpha():
                offset = {"xytext": (-4, 7), "textcoords": "offset points", "ha": "right"}
                axes.annotate(name, (seconds, accuracy), color=colour, **offset)
    axes.set(xscale="log", xlabel="seconds of training, on two cores", ylabel="test accuracy, %")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.12)
    axes.grid(color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Software": None})
