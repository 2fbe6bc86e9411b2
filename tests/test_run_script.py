"""run.py. tests/test_check.py runs it on a real clone."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.project import ROOT, the_error
from tests.systems import not_on_windows

run = import_module("run")  # a script, and not a package to declare


def test_a_zip_download_gets_one_line_whose_advice_works(tmp_path, monkeypatch):
    shutil.copy(ROOT / "run.py", tmp_path)
    done = subprocess.run([sys.executable, tmp_path / "run.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (1, "", the_error(done.stderr))
    assert os.listdir(tmp_path) == ["run.py"]

    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@example.invalid")
    for advice in re.findall("`(.*?)`", done.stderr.partition("make one")[2]):
        subprocess.run(advice, shell=True, cwd=tmp_path, check=True)
    monkeypatch.setattr(run, "ROOT", tmp_path)
    run.require_a_repository()


@pytest.mark.parametrize("version", [(3, 10, 13), (3, 15, 0)])
def test_an_unsupported_python_gets_one_line(monkeypatch, version):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="from 3.11 to 3.14"):
        patch.setattr(sys, "version_info", version)
        run.require_a_supported_python()


def test_an_intel_mac_is_told_its_newest_python(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="from 3.11 to 3.13"):
        patch.setattr(sys, "version_info", (3, 14, 0))
        patch.setattr(run.platform, "system", lambda: "Darwin")
        patch.setattr(run.platform, "machine", lambda: "x86_64")
        run.require_a_supported_python()


@pytest.mark.slow
@not_on_windows("a script's #! line")
def test_a_moved_project_gets_a_working_environment(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "installed_by_uv", lambda _: True)

    def set_up(folder):
        monkeypatch.setattr(run, "VENV", folder / ".venv")
        monkeypatch.setattr(run, "PYTHON", folder / ".venv/bin/python")
        (folder / ".venv/has-pipeline").unlink(missing_ok=True)  # as another ROOT would have it
        run.set_up("pipeline")
        return subprocess.check_output([folder / ".venv/bin/pip", "--version"], text=True)

    set_up(tmp_path / "old place")
    new = (tmp_path / "old place").rename(tmp_path / "new place")
    assert str(new) in set_up(new)
    assert not run.has_moved()


def test_uv_is_told_where_pip_would_look(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text(
        "[global]\nquiet = 1\nindex-url = file:///loses\nfind-links =\n  /a\n  /b\n"
        "[install]\nextra-index-url = file:///extra\n"
    )
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_INDEX_URL", "file:///wins")
    monkeypatch.setattr(run, "PYTHON", Path(sys.executable))
    calls = []
    monkeypatch.setattr(run, "succeeds", lambda *_, **variables: not calls.append(variables))
    assert run.installed_by_uv([])
    wanted = "file:///wins", "file:///extra", "/a,/b"
    assert (
        tuple(map(calls[-1].get, ("UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"))) == wanted
    )


def test_pip_installs_where_uv_cannot(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "VENV", tmp_path)
    monkeypatch.setattr(run, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(run, "installed_by_uv", lambda _: False)
    calls = []
    monkeypatch.setattr(run, "run", lambda *words: calls.append(" ".join(words)))
    for _ in range(2):
        run.set_up("pipeline")
    [call] = calls
    assert call.startswith("pip install")
    assert call.endswith("-r requirements.txt -e .")
