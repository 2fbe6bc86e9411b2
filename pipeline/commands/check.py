"""Computes a commit's results again, from nothing, and compares them with those that it claims."""

import hashlib
import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from dvc.api import DVCFileSystem

from pipeline.analysis.runs import RESOLVED, TRACKED_RESULTS, revision
from pipeline.base.errors import UserError
from pipeline.base.git import git, git_paths
from pipeline.base.private_data import copy_missing
from pipeline.base.workspace import Workspace
from pipeline.stages.inventory import listing
from pipeline.terminal.running import dvc
from pipeline.terminal.tables import percent


def run(name: str, strict: bool) -> None:
    commit = revision(name, "a git revision or a DVC experiment").repo.get_rev()
    repo = DVCFileSystem().repo
    project = Path(repo.root_dir)
    with TemporaryDirectory(prefix="digit-pipeline-") as scratch:
        copy = _checkout(project, commit, Path(scratch))
        in_copy = partial(dvc, folder=copy, DVC_SITE_CACHE_DIR=str(Path(scratch, "dvc")))
        results = git_paths("ls-files", *TRACKED_RESULTS, folder=copy)
        try:
            claimed, lock = _accuracy(copy), _lock(copy)
            outputs, data = _outputs(lock), yaml.safe_load((copy / RESOLVED).read_bytes())["data"]
        except (OSError, LookupError, TypeError, ValueError, yaml.YAMLError) as error:
            raise UserError(f"{name} holds no whole results to check ({error})") from error

        if pointers := git_paths("ls-files", "*.dvc", folder=copy):  # data from `dvc add`
            in_copy("cache", "dir", "--local", repo.cache.local_cache_dir)
            in_copy("checkout", "--allow-missing", *pointers)
        paths = [path for path in (data["path"], data["own"]) if path]
        same_data = _bring_private_data(project, copy, paths, outputs)
        # With the claims gone, a stage that is frozen or left out cannot pass them on.
        for file in (*results, "dvc.lock"):
            (copy / file).unlink()
        if not in_copy("repro", "--force", "--no-commit"):
            raise UserError(f"{name} cannot be checked, because its pipeline stops here; see above")

        changed = git_paths("diff", "--name-only", "--relative", "--", *results, folder=copy)
        if not changed:  # then the weights, and the other files that only dvc.lock vouches for
            made = _outputs(_lock(copy))
            changed = [p for p in outputs if p.startswith("models/") and made.get(p) != outputs[p]]
        if changed:
            raise _not_reproduced(name, changed, claimed, _accuracy(copy), same_data)
        print(f"\n{name} is genuine: its settings, data and code give its results, bit for bit.")
        print(f"Its test accuracy is {claimed}.")
        _say_what_else_to_read(project, commit)
        if _lock(copy) != lock:
            stale = "its dvc.lock is out of date; run `dvc repro` and commit dvc.lock"
            if strict:
                raise UserError(stale)
            print(f"But {stale}.")


def _checkout(project: Path, commit: str, scratch: Path) -> Path:
    """As deep inside `scratch` as the project is on its disk, so that `../data` stays inside."""
    top = Path(git("rev-parse", "--show-toplevel", folder=project))
    clone = scratch / "root" / top.relative_to(top.anchor)
    git("clone", "--shared", "--no-checkout", top, clone)  # --shared: experiments are on no branch
    git("checkout", "--detach", commit, folder=clone)
    return clone / git("rev-parse", "--show-prefix", folder=project)


def _bring_private_data(
    project: Path, copy: Path, paths: list[str], outputs: dict[str, str]
) -> bool:
    """If the commit used files that git does not hold. Says whether its data is then complete."""

    def is_complete() -> bool:
        found = hashlib.md5(listing(copy, *paths), usedforsecurity=False).hexdigest()
        return outputs.get(Workspace().inventory.as_posix(), found) == found

    # A file that has been added to data/own since must not spoil a commit that had none.
    for path in paths:
        if not ((copy / path).exists() and is_complete()):
            copy_missing(project / path, copy / path)
    return is_complete()


def _accuracy(folder: Path) -> str:
    scores = folder / "metrics/scores.json"
    return percent(json.loads(scores.read_bytes())["accuracy"]) if scores.exists() else "none"


def _lock(folder: Path) -> dict[str, Any]:
    return yaml.safe_load((folder / "dvc.lock").read_bytes())["stages"]


def _outputs(lock: dict[str, Any]) -> dict[str, str]:
    return {out["path"]: out["md5"] for stage in lock.values() for out in stage["outs"]}


def _not_reproduced(
    name: str, changed: list[str], claimed: str, found: str, same_data: bool
) -> UserError:
    if not same_data:
        return UserError(
            f"{name} cannot be checked: git does not hold all of its data, and the files at its "
            "data.path and data.own are different here; put the same files there"
        )
    return UserError(
        f"{name} is NOT genuine: it claims a test accuracy of {claimed}, and running it gives "
        f"{found}. These differ: {', '.join(changed)}"
    )


def _say_what_else_to_read(project: Path, commit: str) -> None:
    """A commit can also cheat with code that writes false scores, or with easier test images."""
    places = "dvc.yaml", "pipeline", "data"
    if edited := git_paths("diff", "--name-only", "--relative", commit, *places, folder=project):
        some = ", ".join(edited[:10]) + (f" and {len(edited) - 10} more" if edited[10:] else "")
        print(f"Its code or data differs from this workspace's, in {some}.")
