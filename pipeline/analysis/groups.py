"""Groups of runs that differ only in their seeds: lists with commas, and sweeps' folders."""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from pipeline.analysis.runs import Run, as_typed, find_run, is_run_folder
from pipeline.base.errors import UserError
from pipeline.terminal.shell import for_shell

SEEDS = "seed", "data.split_seed"


def two_groups(a: str, b: str | None) -> tuple[list[Run], list[Run]]:
    """Without `b`, a sweep over two settings gives both groups; anything else meets `.`."""
    first = by_setting(find_runs(a))
    if b is None and len(first) == 2 and _jobs_in(Path(a)):
        return _distinct(first[0]), _distinct(first[1])
    return _the_group(a, first), _the_group(b or ".", by_setting(find_runs(b or ".")))


def the_run(name: str, command: str) -> Run:
    first, *others = find_runs(name)
    if others:
        raise UserError(
            f"{name} is {1 + len(others)} runs, and `digits {command}` describes one network; "
            f"name one run, such as {first.name}, or use `digits compare` or `digits report`"
        )
    return first


def find_runs(name: str) -> list[Run]:
    if jobs := _jobs_in(Path(name)):
        return _finished(name, jobs)
    if os.path.exists(name) or "," not in name:
        return [find_run(name)]
    runs, sweep = [], Path()
    for part in filter(None, map(str.strip, name.split(","))):
        # In `multirun/DATE/TIME/0,1,2`, the later numbers are jobs of the same sweep.
        if part.isdigit() and (sweep / part).is_dir():
            part = str(sweep / part)
        runs += find_runs(part)
        sweep = Path(part).parent
    return runs or [find_run(name)]


def _jobs_in(sweep: Path) -> list[Path]:
    if not os.path.isdir(sweep) or is_run_folder(sweep):
        return []
    jobs = (folder for folder in sweep.iterdir() if is_run_folder(folder))
    return sorted(jobs, key=lambda job: (len(job.name), job.name))


def _finished(sweep: str, jobs: list[Path]) -> list[Run]:
    runs = []
    for job in jobs:
        if (job / "metrics/scores.json").exists():
            runs.append(find_run(str(job)))
        else:
            warning = f"warning: {job.as_posix()} failed or has not finished, and is left out"
            print(warning, file=sys.stderr)
    if not runs:
        raise UserError(f"no job in {sweep} has finished")
    return runs


def by_setting(runs: list[Run]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        others = {key: value for key, value in run.settings.items() if key not in SEEDS}
        groups[json.dumps(others)].append(run)
    return list(groups.values())


def _the_group(name: str, groups: list[list[Run]]) -> list[Run]:
    if len(groups) == 1:
        return _distinct(groups[0])
    one, other = (group[0].settings for group in groups[:2])
    key = next(key for key in one | other if key not in SEEDS and one.get(key) != other.get(key))
    example = for_shell([",".join(run.name for run in group) for group in groups[:2]])
    raise UserError(
        f"the runs in {name} differ in more than their seeds; for {key}={as_typed(one.get(key))} "
        f"against {as_typed(other.get(key))}, run: digits compare {example}"
    )


def _distinct(group: list[Run]) -> list[Run]:
    """A run that counted twice would make the seeds seem to agree."""
    seen: dict[str, Run] = {}
    for run in group:
        twin = seen.setdefault(json.dumps([run.settings[key] for key in SEEDS]), run)
        if twin is not run:
            raise UserError(f"{twin.name} and {run.name} have the same seed; name only one of them")
    return without_copies(group)


def without_copies(runs: list[Run]) -> list[Run]:
    """Return one run for each network. Another `data.split_seed` may split nothing."""
    networks: dict[str, Run] = {}
    for run in runs:
        first = networks.setdefault(run.origin.get("weights", run.name), run)
        if first is not run:
            warning = f"warning: {run.name} is the same network as {first.name}, and is left out"
            print(warning, file=sys.stderr)
    return list(networks.values())
