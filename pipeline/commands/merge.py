"""Merges a branch: its settings key by key, and then results that are made afresh."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from pipeline.analysis.runs import RESOLVED, TRACKED_RESULTS, as_typed, dotted
from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.git import GitError, git, git_paths, git_succeeds
from pipeline.terminal.running import dvc

Values = dict[str, Any]

_GENERATED = "dvc.lock", *TRACKED_RESULTS
_CONFLICT = re.compile(r"^<{7} [^\n]*\n(?P<ours>.*?)^[=|]{7}.*?^>{7} [^\n]*\n?", re.M | re.S)
_THEN = "then run `digits merge`, or give up with `git merge --abort`"


def run(branch: str | None) -> None:
    if not Path("dvc.yaml").exists():
        raise UserError("there is no dvc.yaml here; run this in the project's folder")
    if branch:
        _begin(branch)
    elif not _is_merging():
        raise UserError("git has not begun a merge; name the branch, as in `digits merge BRANCH`")
    if _is_merging():
        _resolve_conflicts()
    if not dvc("repro"):
        raise UserError(f"the merged pipeline stops; mend it and `git add` what you edit, {_THEN}")
    git("add", "--", *_GENERATED)
    if _is_merging():
        git("commit", "--no-edit", "--cleanup=strip")
    elif _changed("--cached"):  # a fast-forward, to a commit whose results were out of date
        git("commit", "--message", "Renew the results")
    print("Merged, with the results of the merged settings.")


def _is_merging() -> bool:
    return git_succeeds("rev-parse", "--verify", "MERGE_HEAD")


def _changed(*arguments: str) -> list[str]:
    return git_paths("diff", "--name-only", "--relative", *arguments)


def _begin(branch: str) -> None:
    if _is_merging():
        raise UserError("a merge has already begun; run `digits merge` alone to finish it")
    if edited := _changed("HEAD"):
        raise UserError(f"{edited[0]} has changes that are not committed; commit or stash them")
    try:
        git("merge", "--no-commit", "--", branch)
    except GitError:
        if not _is_merging():  # so it is not a matter of conflicts
            raise


def _resolve_conflicts() -> None:
    for name in _changed("--diff-filter=U", "--", "params.yaml", "conf/*.yaml"):
        # A file or a key that one side lacks is the user's to settle.
        with suppress(GitError, LookupError, AttributeError, yaml.YAMLError):
            _merge_settings(name)
    # Unless git has these as they are, the commit would not hold what gave its results.
    if left := sorted(set(_changed()) - set(_changed("--", *_GENERATED))):
        raise UserError(f"finish editing {', '.join(left)}, and `git add` that; {_THEN}")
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
                f"{as_typed(theirs[key])}; choose in {name}, and `git add` that; {_THEN}"
            )
        merged[key] = theirs[key] if ours[key] == base.get(key) else ours[key]
    return merged


def _values(text: str) -> Values:
    return dotted(yaml.safe_load(text))


def _lines_of(key: str, text: str) -> slice:
    value: Any = yaml.compose(text, yaml.SafeLoader)
    for part in key.split("."):
        name, value = {pair[0].value: pair for pair in value.value}[part]
    if isinstance(value, yaml.SequenceNode) and not value.flow_style:
        value = value.value[-1]  # the list itself ends only where the next key starts
    return slice(name.start_mark.line, value.end_mark.line + 1)
