"""Merges a branch: its settings key by key, and then results that are made afresh."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from pipeline.analysis.runs import RESOLVED, TRACKED_RESULTS, as_typed
from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.git import GitError, git, git_paths, git_succeeds
from pipeline.settings.checking import flattened
from pipeline.terminal.shell import dvc

Values = dict[str, Any]

_GENERATED = "dvc.lock", *TRACKED_RESULTS
_CONFLICT = re.compile(r"^<{7} [^\n]*\n(?P<ours>.*?)^[=|]{7}.*?^>{7} [^\n]*\n?", re.M | re.S)


def run(branch: str | None) -> None:
    if not Path("dvc.yaml").exists():
        raise UserError("there is no dvc.yaml here; run this in the project's folder")
    if branch:
        _begin(branch)
    elif not _begun():
        raise UserError(
            "git has not begun a merge or a rebase; name the branch, as in `digits merge BRANCH`"
        )
    if begun := _begun():
        _finish(begun)
    while _begun() == "rebase":  # a later commit has a conflict too
        _finish("rebase")
    if begun != "merge":  # git has made the last commit alone, and its results may be out of date
        _renew_results()
        if _changed("HEAD", "--", *_GENERATED):
            git("commit", "--message", "Renew the results", "--", *_GENERATED)
    print("Merged, with the results of the merged settings.")


def _begun() -> str | None:
    """Return what git has stopped in: a merge, a rebase or neither."""
    if git_succeeds("rev-parse", "--verify", "MERGE_HEAD"):
        return "merge"
    folders = (git("rev-parse", "--git-path", name) for name in ("rebase-merge", "rebase-apply"))
    return "rebase" if any(map(os.path.isdir, folders)) else None


def _then() -> str:
    return f"then run `digits merge`, or give up with `git {_begun()} --abort`"


def _changed(*arguments: str) -> list[str]:
    """Return the names, in the project, that `git diff` lists."""
    return git_paths("diff", "--name-only", "--no-renames", "--relative", *arguments)


def _changed_anywhere(*arguments: str) -> list[str]:
    """Return them for the whole repository, from its top folder."""
    return git_paths("diff", "--name-only", "--no-renames", "--no-relative", *arguments)


def _begin(branch: str) -> None:
    if begun := _begun():
        raise UserError(f"a {begun} has already begun; run `digits merge` alone to finish it")
    if edited := _changed("HEAD") + _changed_anywhere("--cached"):
        raise UserError(f"{edited[0]} has changes that are not committed; commit or stash them")
    if not git_succeeds("rev-parse", "--verify", "--end-of-options", f"{branch}^{{commit}}"):
        raise UserError(f"there is no branch {branch}")
    _refuse_to_overwrite(
        _changed_anywhere("--diff-filter=d", "--end-of-options", f"HEAD...{branch}")
    )
    try:
        git("merge", "--no-commit", "--", branch)
    except GitError:
        if not _begun():  # so it is not a matter of conflicts
            raise


def _refuse_to_overwrite(incoming: list[str]) -> None:
    """git takes an ignored file for one that can be made again, and replaces it without a word."""
    top = Path(git("rev-parse", "--show-toplevel"))
    tracked = {top / name for name in git_paths("ls-files", folder=top)}
    for name in incoming:
        path = top / name
        in_the_way = [path, *path.rglob("*"), *(top / parent for parent in Path(name).parents)]
        for file in in_the_way:
            if (file.is_symlink() or file.is_file()) and file not in tracked and file != top:
                raise UserError(
                    f"the branch would replace {os.path.relpath(file)}, which git does not hold; "
                    "move or rename that first"
                )


def _finish(begun: str) -> None:
    if begun == "rebase" and not git_succeeds("rev-parse", "--verify", "REBASE_HEAD"):
        raise UserError("the rebase has not stopped at a conflict; run `git rebase --continue`")
    _refuse_other_files("HEAD...MERGE_HEAD" if begun == "merge" else "REBASE_HEAD^!")
    _resolve_conflicts()
    _renew_results()
    if begun == "merge":
        git("commit", "--no-edit", "--cleanup=strip")
        return
    try:
        git("rebase", "--continue", GIT_EDITOR="true")
    except GitError:
        if not _changed_anywhere("--diff-filter=U"):  # so it is not the next conflict
            raise


def _refuse_other_files(incoming: str) -> None:
    """Outside the project, the commit may hold only what the other side brings."""
    staged = set(_changed_anywhere("--cached")) - set(_changed_anywhere("--cached", "--", "."))
    if others := sorted(staged - set(_changed_anywhere(incoming))):
        raise UserError(
            f"{others[0]} is staged, and is no part of the merge; "
            f"unstage it with `git restore --staged`, {_then()}"
        )
    if left := _changed_anywhere("--diff-filter=U", "--", ":/", ":!."):
        raise UserError(f"finish editing {', '.join(left)}, and `git add` that; {_then()}")


def _renew_results() -> None:
    if not dvc("repro"):
        advice = f" and `git add` what you edit, {_then()}" if _begun() else ", and run `dvc repro`"
        raise UserError(f"the merged pipeline stops; mend it{advice}")
    git("add", "--", *_GENERATED)


def _resolve_conflicts() -> None:
    for name in _changed("--diff-filter=U", "--", "params.yaml", "conf/*.yaml"):
        # A file or a key that one side lacks is the user's to settle.
        with suppress(GitError, LookupError, AttributeError, yaml.YAMLError):
            _merge_settings(name)
    # Unless git has these as they are, the commit would not hold what gave its results.
    if left := sorted(set(_changed()) - set(_changed("--", *_GENERATED))):
        raise UserError(f"finish editing {', '.join(left)}, and `git add` that; {_then()}")
    git("checkout", "HEAD", "--", "dvc.lock", RESOLVED)  # DVC reads these before it renews them


def _merge_settings(name: str) -> None:
    """git sees a conflict in neighbouring lines, and `dvc exp run -S` respells every null."""
    text, conflicts = _CONFLICT.subn(r"\g<ours>", Path(name).read_text("utf-8"))
    if not conflicts:  # the user has already chosen
        return
    base, ours, theirs = (git("show", f":{side}:./{name}") for side in (1, 2, 3))
    wanted = _merged_values(name, _values(base), _values(ours), _values(theirs))
    for key, value in _values(text).items():
        if value != wanted[key]:
            lines = text.splitlines()
            lines[_lines_of(key, text)] = theirs.splitlines()[_lines_of(key, theirs)]
            text = "\n".join(lines) + "\n"
    if _values(text) == wanted:
        write_bytes(Path(name), text.encode())
        git("add", "--", name)


def _merged_values(name: str, base: Values, ours: Values, theirs: Values) -> Values:
    merged = {}
    for key in ours | theirs:
        if ours[key] != theirs[key] and base[key] not in (ours[key], theirs[key]):
            raise UserError(
                f"both branches changed {key}, to {as_typed(ours[key])} and to "
                f"{as_typed(theirs[key])}; choose in {name}, and `git add` that; {_then()}"
            )
        merged[key] = theirs[key] if ours[key] == base.get(key) else ours[key]
    return merged


def _values(text: str) -> Values:
    return flattened(yaml.safe_load(text))


def _lines_of(key: str, text: str) -> slice:
    value: Any = yaml.compose(text, yaml.SafeLoader)
    for part in key.split("."):
        name, value = {pair[0].value: pair for pair in value.value}[part]
    if isinstance(value, yaml.SequenceNode) and not value.flow_style:
        value = value.value[-1]  # the list itself ends only where the next key starts
    return slice(name.start_mark.line, value.end_mark.line + 1)
