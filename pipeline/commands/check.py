"""Computes a commit's results again, from nothing, and compares them with those that it claims."""

import hashlib
import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from dvc.repo import Repo

from pipeline.analysis.revisions import revision
from pipeline.analysis.runs import RESOLVED, TRACKED_RESULTS, as_typed
from pipeline.base.errors import UserError
from pipeline.base.files import existing_files
from pipeline.base.git import git, git_paths
from pipeline.base.private_data import copy_missing
from pipeline.base.workspace import Workspace
from pipeline.stages.inventory import listing
from pipeline.terminal.shell import dvc
from pipeline.terminal.tables import percent

_HAND_IN = (
    "To hand in a result, its author adds those files with `git add --force`, or sets data.own to "
    "null and runs `dvc repro`, and then commits"
)
_MOST_NAMES = 20


def run(name: str, strict: bool) -> None:
    found = revision(name, "a git revision or a DVC experiment")
    project, commit = found.project, found.commit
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
            with Repo(str(project)) as repo:
                in_copy("cache", "dir", "--local", repo.cache.local_cache_dir)
            in_copy("checkout", "--allow-missing", *pointers)
        paths = [path for path in (data["path"], data["own"]) if path]
        private = _bring_private_data(project, copy, paths, outputs)
        same_data = _has_its_data(copy, paths, outputs)
        # With the claims gone, a stage that is frozen or left out cannot pass them on.
        for file in (*results, "dvc.lock"):
            (copy / file).unlink()
        if not in_copy("repro", "--force", "--no-commit"):
            if not same_data:
                raise _other_data(name)
            raise UserError(f"{name} cannot be checked, because its pipeline stops here; see above")

        changed = git_paths("diff", "--name-only", "--relative", "--", *results, folder=copy)
        if not changed:  # then the weights, and the other files that only dvc.lock vouches for
            made = _outputs(_lock(copy))
            changed = [p for p in outputs if p.startswith("models/") and made.get(p) != outputs[p]]
        if changed:
            raise _not_reproduced(name, changed, claimed, _accuracy(copy), same_data)
        print(f"\n{name} is genuine: its settings, data and code give its results, bit for bit.")
        print(f"Its test accuracy is {claimed}.")
        _say_what_else_to_read(project, commit, data)
        if private:
            print(f"Nobody else can check it: git lacks files in {', '.join(private)}. {_HAND_IN}.")
        if _lock(copy) != lock:
            stale = "its dvc.lock is out of date; run `dvc repro` and commit dvc.lock"
            if strict:
                raise UserError(stale)
            print(f"But {stale}.")


def _checkout(project: Path, commit: str, scratch: Path) -> Path:
    """Copy the commit as deep into `scratch` as the project lies, so `../data` stays inside."""
    top = Path(git("rev-parse", "--show-toplevel", folder=project))
    clone = scratch / "root" / top.relative_to(top.anchor)
    clone.mkdir(parents=True)
    # The user's own repository writes the files, because only it can fetch what a partial clone
    # lacks. With an index of its own, that changes nothing there.
    options = "-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false"
    index = str(scratch / "index")
    git(
        *options,
        f"--work-tree={clone}",
        "read-tree",
        "--reset",
        "-u",
        commit,
        folder=top,
        GIT_INDEX_FILE=index,
    )
    git("init", folder=clone)
    git("add", "--force", "--all", folder=clone)
    return clone / git("rev-parse", "--show-prefix", folder=project)


def _bring_private_data(
    project: Path, copy: Path, paths: list[str], outputs: dict[str, str]
) -> list[str]:
    """Return the paths from which the commit used files that it does not hold."""
    private = [path for path in paths if not (copy / path).resolve().is_relative_to(copy.resolve())]
    # A file that has been added to data/own since must not spoil a commit that had none.
    for path in paths:
        if not _has_its_data(copy, paths, outputs):
            before = existing_files(copy / path)
            copy_missing(project / path, copy / path)
            private += [path] if existing_files(copy / path) != before else []
    return list(dict.fromkeys(private))


def _has_its_data(copy: Path, paths: list[str], outputs: dict[str, str]) -> bool:
    found = hashlib.md5(listing(copy, *paths), usedforsecurity=False).hexdigest()
    return outputs.get(Workspace().inventory.as_posix(), found) == found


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
        return _other_data(name)
    return UserError(
        f"{name} is NOT genuine: it claims a test accuracy of {claimed}, and running it gives "
        f"{found}. These differ: {', '.join(changed)}"
    )


def _other_data(name: str) -> UserError:
    return UserError(
        f"{name} cannot be checked: git does not hold all of its data, and the files at its "
        f"data.path and data.own are different here. Put the same files there, or `dvc fetch` "
        f"them. {_HAND_IN}"
    )


def _say_what_else_to_read(project: Path, commit: str, data: dict[str, Any]) -> None:
    """A commit can also cheat with code that writes false scores, or with easier test images."""
    ours: dict[str, Any] = {}
    with suppress(OSError, LookupError, TypeError, yaml.YAMLError):
        ours = yaml.safe_load((project / RESOLVED).read_bytes())["data"]
    if other := [f"data.{k}={as_typed(v)}" for k, v in data.items() if ours.get(k, v) != v]:
        print(f"Its data settings differ from this workspace's: {', '.join(other)}.")

    def changed(*places: str) -> list[str]:
        arguments = "--name-only", "--no-renames", "--relative", commit, "--", *places
        return git_paths("diff", *arguments, folder=project)

    harmless = changed("params.yaml", "dvc.lock", *TRACKED_RESULTS, "*.md")
    edited = sorted(set(changed()) - set(harmless), key=lambda name: (name[-3:] != ".py", name))
    if edited:
        rest = f" and {len(edited) - _MOST_NAMES} more" if edited[_MOST_NAMES:] else ""
        some = ", ".join(edited[:_MOST_NAMES]) + rest
        print(f"Its code or data differs from this workspace's, in {some}.")
