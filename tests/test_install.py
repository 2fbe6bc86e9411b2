"""`digits init`, and the two ways to install outside a checkout."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import ROOT, Project, the_error


def tracked(folder):
    return subprocess.check_output(["git", "ls-files"], cwd=folder, text=True).split()


def test_init_writes_a_project_to_work_in_beside_the_users_files(command, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "no such file"))
    (tmp_path / "notes.txt").write_text("mine")
    assert command("init", ".").status == 0
    names = tracked(tmp_path)
    assert set(names) >= {name for name in tracked(ROOT) if name.startswith(("pipeline/", "conf/"))}
    assert not [
        n for n in names if n.startswith(("benchmarks", "CHANGELOG", ".ci", "data/raw/swiss"))
    ]
    readme = (tmp_path / "README.md").read_text()
    assert "`digits init` made it" in readme
    assert all((tmp_path / link).exists() for link in re.findall(r"]\((.*?)\)", readme))
    assert Project(tmp_path).run("git", "branch", "--show-current") == "main\n"
    assert Project(tmp_path).changes() == "?? notes.txt\n"


@pytest.mark.parametrize(
    "name",
    [
        *("README.md", "conf", ".git"),
        *("models", "models/network.txt", "data/augmented/a.png", "data/examples.png"),
    ],
)
def test_init_refuses_files_that_it_or_the_first_run_would_overwrite(command, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    taken = Path(name.removesuffix("/a.png"))
    assert f"{taken} already exists" in the_error(command("init", ".").err)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [(path, path.read_text()) for path in files] == [(tmp_path / name, "mine")]


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_writes_the_files_that_a_checkout_writes(tmp_path, route):
    source, outside = Project.from_checkout(tmp_path / "source"), Project(tmp_path)
    source.commit()
    outside.run(sys.executable, "-m", "venv", "venv")
    pip, what = tmp_path / "venv/bin/pip", f"git+{source.path.as_uri()}"
    if route == "wheel":
        outside.run(pip, "wheel", "--no-deps", "--wheel-dir", "dist", source.path)
        [what] = tmp_path.glob("dist/*.whl")
    # pip builds a wheel on the git route too, so there it need only install what `init` imports.
    options = ["--no-compile"] if route == "wheel" else ["--no-deps", "pyyaml"]
    outside.run(pip, "install", "--constraint", ROOT / "requirements.txt", *options, what)
    outside.run(tmp_path / "venv/bin/digits", "init", "new")

    project = Project(tmp_path / "new")
    project.environment["PATH"] = f"{tmp_path / 'venv/bin'}:{project.environment['PATH']}"
    source.digits("init", "../expected")
    assert tracked(project.path) == tracked(tmp_path / "expected")
    for name in tracked(project.path):
        assert (project.path / name).read_bytes() == (tmp_path / "expected" / name).read_bytes(), (
            name
        )
    if route == "git":
        return
    project.edit("params.yaml", "recipe: default", "recipe: bigmoyan")
    project.repro()
    changes = json.loads(project.run("dvc", "metrics", "diff", "--json"))
    assert changes["metrics/scores.json"]["errors"]["diff"] > 500
    assert "A is better" in project.run("digits", "compare", "HEAD")
    project.run("digits", "report")
    assert " passed" in project.run(sys.executable, "-m", "pytest")
    project.run(pip, "install", "--no-deps", "--editable", ".")
    code = "from pipeline.configuration.recipes import *; print(recipe_settings('fast', {}))"
    assert "epochs=7" in outside.run(tmp_path / "venv/bin/python", "-c", code)
