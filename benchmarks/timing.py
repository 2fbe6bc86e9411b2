"""Interleaved timing, so that a change in the machine's mood reaches every contender."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

_UNITS = {"s": 1, "ms": 1e3, "µs": 1e6}


class Entry(NamedTuple):
    run: Callable[[], object]
    steps: int = 1  # times are given per step, so that a slow peer can do fewer
    prepare: Callable[[], object] = lambda: None  # before each run, and not timed


def _times(entries: Mapping[str, Entry], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in entries}
    for _ in range(1 + rounds):
        for name, entry in entries.items():
            entry.prepare()
            time.sleep(0.15)  # the last contender's idle threads are still spinning
            start = time.perf_counter()
            entry.run()
            times[name].append(time.perf_counter() - start)
    return times


def medians(entries: Mapping[str, Entry], rounds: int) -> dict[str, float]:
    return {name: statistics.median(runs[1:]) for name, runs in _times(entries, rounds).items()}


def race(
    title: str, entries: Mapping[str, Entry], unit: str, target: float, rounds: int = 5
) -> None:
    """Print medians, and how many times faster the first entry is than the best of the others."""
    times = _times(entries, rounds)
    seconds = {name: statistics.median(runs[1:]) for name, runs in times.items()}
    each = {name: seconds[name] / entry.steps * _UNITS[unit] for name, entry in entries.items()}
    ours, *peers = each.values()
    ratio = min(peers) / ours
    print(f"  {title}: {ratio:.2f}x (target {target:.3g}x{'' if ratio >= target else ', MISSED'})")
    print("    " + ", ".join(f"{name} {value:.4g} {unit}" for name, value in each.items()))
    extra = {name: runs[0] - seconds[name] for name, runs in times.items()}
    if slow := [f"{name} {value:.1f} s" for name, value in extra.items() if value > 0.1]:
        print(f"    first run, with compilation or loading, took longer by: {', '.join(slow)}")


def limit(title: str, value: float, unit: str, most: float) -> None:
    print(f"  {title}: {value:.4g}{unit} (at most {most:.4g}{'' if value <= most else ', MISSED'})")
