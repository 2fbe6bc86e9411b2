"""The project's files at a git revision or in a DVC experiment.

git itself reads them, because DVC's own reader fails in a sub-folder or a partial clone.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from pipeline.base.errors import UserError
from pipeline.base.git import GitError, git, git_bytes
from pipeline.base.workspace import project_around


@dataclass(frozen=True)
class Revision:
    project: Path
    commit: str

    def read(self, file: str) -> bytes:
        """Return a file that git holds, or else an output in DVC's cache or remote."""
        with suppress(GitError):
            return git_bytes("cat-file", "blob", f"{self.commit}:./{file}", folder=self.project)
        if file.startswith("models/"):
            with suppress(Exception):  # there may be no remote, and one can fail in many ways
                return self._output(file)
        raise FileNotFoundError(file)

    def _output(self, file: str) -> bytes:
        from dvc.repo import Repo  # late, because importing DVC is slow

        stages = yaml.safe_load(self.read("dvc.lock"))["stages"].values()
        [md5] = (
            out["md5"] for stage in stages for out in stage.get("outs", ()) if out["path"] == file
        )
        with Repo(str(self.project)) as repo:
            cache = repo.cache.local
            store = cache if cache.exists(md5) else repo.cloud.get_remote_odb()
            return store.fs.cat_file(store.oid_to_path(md5))


def revision(name: str, expected: str) -> Revision:
    project = project_around(Path()) or Path()
    try:
        git("rev-parse", "--git-dir", folder=project)
    except GitError as error:
        raise UserError(f"{name} is not {expected} ({error})") from error
    if commit := _commit(name, project) or _experiment(name, project):
        return Revision(project, commit)
    is_shallow = git("rev-parse", "--is-shallow-repository", folder=project) == "true"
    advice = "; this is a shallow clone, so `git fetch` it first" if is_shallow else ""
    raise UserError(f"{name} is not {expected}{advice}")


def _commit(name: str, project: Path) -> str | None:
    with suppress(GitError):
        return git(
            "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", folder=project
        )
    return None


def _experiment(name: str, project: Path) -> str | None:
    """DVC keeps each as refs/exps/BA/SELINE/NAME. One on the present commit comes first."""
    listing = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/exps", folder=project)
    found = {}
    for commit, ref in map(str.split, listing.splitlines()):
        match ref.split("/"):
            case [_, _, start, rest, last] if last == name and len(start) == 2:
                found[start + rest] = commit
    if len(found) > 1 and (head := _commit("HEAD", project)) not in found:
        raise UserError(f"several commits have an experiment {name}; name it by its hash")
    return found[head or ""] if len(found) > 1 else next(iter(found.values()), None)
