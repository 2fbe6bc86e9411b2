"""Writing to whatever path a user names."""

import os
import stat
import subprocess
import sys

import pytest

from pipeline.base.files import atomic_write, write_bytes
from tests.project import ROOT, the_error


def in_a_shell(code, redirection):
    program = (
        "from pathlib import Path; from pipeline.base.files import write_bytes\n"
        "from pipeline.terminal.program import as_a_command\n"
        f"with as_a_command(): {code}"
    )
    command = ["sh", "-c", f'"$0" -c "$1" {redirection}', sys.executable, program]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(command, cwd=ROOT, env=buffered, capture_output=True, text=True)


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_followed(tmp_path, exists):
    real, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to("real")
    if exists:
        real.write_text("old")
    write_bytes(link, b"new")
    assert link.is_symlink()
    assert real.read_text() == "new"


def test_a_private_file_is_private_throughout(tmp_path):
    (tmp_path / "file").touch(0o600)
    with atomic_write(tmp_path / "file") as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o600


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_bytes(tmp_path / "pipe", b"through")
    assert os.read(reader, 99) == b"through"
    assert (tmp_path / "pipe").is_fifo()


def test_a_terminal_is_written_into():
    ours, theirs = os.openpty()
    write_bytes(ROOT / os.ttyname(theirs), b"through")
    assert os.read(ours, 99) == b"through"


def test_standard_output_keeps_its_order_and_what_it_held(tmp_path):
    (tmp_path / "log").write_text("0\n")
    code = r"print(1); write_bytes(Path('/dev/stdout'), b'2\n'); print(3)"
    assert in_a_shell(code, f">> '{tmp_path}/log'").returncode == 0
    assert (tmp_path / "log").read_text() == "0\n1\n2\n3\n"


@pytest.mark.parametrize("redirection", [">&-", "1< run.py"])
def test_a_standard_output_that_takes_nothing_gets_one_line(redirection):
    done = in_a_shell("print(1)", redirection)
    assert (done.returncode, done.stderr.strip()) == (1, the_error(done.stderr))


@pytest.mark.parametrize(("name", "why"), [(".", "folder"), ("loop", "loop"), ("file/a", "file/a")])
def test_a_path_that_cannot_be_a_file(tmp_path, name, why):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=f"cannot write .*{why}"):
        write_bytes(tmp_path / name, b"")
    assert sorted(os.listdir(tmp_path)) == ["file", "loop"]


def test_the_whole_file_is_synced_before_it_gets_its_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda n: synced.append((os.fstat(n).st_size, path.exists())))
    write_bytes(path, b"whole")
    assert synced == [(5, False)]


def test_no_output_option_overwrites_a_result(command, make_run, tmp_path):
    run = make_run(tmp_path / "run")
    (tmp_path / "link.html").symlink_to(run / "models/network.txt")
    (tmp_path / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    model = "--model", "run/models/network.safetensors"
    results = "models/network.safetensors", "metrics/scores.json", "params.resolved.yaml"
    for output in [*(f"run/{name}" for name in results), "link.html"]:
        for start in (["report", "run", "-o"], ["onnx", *model, "-o"]):
            assert "would overwrite" in the_error(command(*start, output).err)
    assert "not an HTML page" in the_error(command("report", "run", "-o", "notes.txt").err)
    assert "is a folder" in the_error(command("report", "run", "-o", ".").err)
    assert {path: path.read_bytes() for path in before} == before
    assert [command("report", "run", "-o", "page").status for _ in range(2)] == [0, 0]
