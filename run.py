"""Sets up .venv and runs a task in it, on Linux, macOS or Windows.

python run.py              run the pipeline, and show the scores
python run.py test         run the quick tests
python run.py test-slow    run the slow tests
python run.py lint         run ruff and mypy
python run.py approve      let edited code be compiled, if it then gives the same bits
python run.py bench        run the benchmarks, or those that you name
python run.py setup        install all that the tests need, and run nothing
"""

# Old Pythons must be able to read this file, to be told that they are too old.
import ast
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST, NEWEST = (3, 11), (3, 14)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
HAS_REPRODUCED = ROOT / ".dvc/tmp/reproduced"

# What the installer is given for each need.
PIPELINE = ["-r", "requirements.txt", "-e", "."]
NEEDS = {
    "pipeline": PIPELINE,
    "test": [*PIPELINE, "-r", "requirements-test.txt"],
    "slow": [*PIPELINE, "-r", "requirements-test.txt", "-r", "requirements-test-slow.txt"],
    "bench": ["-c", "requirements.txt", "-e", ".[bench]"],
}
# uv reads none of pip's settings. These are their names in its environment.
UV_NAMES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "proxy": "ALL_PROXY",
}


def main(task: str = "repro", *arguments: str) -> None:
    if task == "repro":
        repro(*arguments)
    elif task == "test":
        set_up("test")
        test(*arguments)
    elif task == "test-slow":
        set_up("slow")
        test("-m", "slow", *arguments)
    elif task == "lint":
        set_up("test")
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
    elif task == "approve":
        set_up("test")
        run("tests.approve")
    elif task == "bench":
        set_up("bench")
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would slow the peers
            os.environ.pop(name, None)
        run("benchmarks", *arguments)
    elif task == "setup":
        set_up("slow")
    elif task in ("-h", "--help"):
        print(__doc__)
    else:
        sys.exit(f"error: there is no task {task}; `python run.py --help` lists them")


def repro(*arguments: str) -> None:
    set_up("pipeline")
    # DVC skips a stage whose results are in git, so a new clone would take them on trust.
    force = [] if HAS_REPRODUCED.exists() else ["--force"]
    run("dvc", "repro", *force, *arguments)
    if not arguments:
        HAS_REPRODUCED.touch()
        print(flush=True)
        run("pipeline.cli", "show")


def test(*arguments: str) -> None:
    os.environ["PYTHONUTF8"] = "1"  # the tests' text files are UTF-8, on Windows too
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin whenever a Python starts
    run("pytest", "-n", "2", "--dist", "worksteal", *arguments)


def set_up(need: str) -> None:
    require_a_repository()
    pins = [ROOT / "pyproject.toml", *sorted(ROOT.glob("requirements*.txt"))]
    wanted = hashlib.sha256(b"".join([bytes(ROOT), *map(Path.read_bytes, pins)])).hexdigest()
    stamp = VENV / f"has-{need}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not PYTHON.exists() or has_moved() or not succeeds(PYTHON, "-c", "import pip"):
        require_a_supported_python()
        afresh = ["--clear"] if has_moved() else []
        if subprocess.call([sys.executable, "-m", "venv", *afresh, str(VENV)]):
            sys.exit("error: Python could not make .venv; see above")
    print("Installing packages into .venv", flush=True)
    # The benchmarks' PyTorch is best left to pip, which may know of a build without CUDA.
    if need == "bench" or not installed_by_uv(NEEDS[need]):
        run("pip", "install", "--quiet", "--disable-pip-version-check", *NEEDS[need])
    stamp.write_text(wanted)


def has_moved() -> bool:
    """The scripts in .venv name the folder where it was made, so they fail in any other."""
    config = VENV / "pyvenv.cfg"
    lines = config.read_text("utf-8").splitlines() if config.exists() else []
    made = [line.partition(" -m venv ")[2] for line in lines if line.startswith("command =")]
    places = [re.sub(r"^(--\S+ )*", "", arguments) for arguments in made]
    return any(Path(place).resolve() != VENV.resolve() for place in places)


def require_a_supported_python() -> None:
    # Numba's last release for Intel Macs has no wheel for a later Python.
    is_an_intel_mac = (platform.system(), platform.machine()) == ("Darwin", "x86_64")
    limit = (3, 13) if is_an_intel_mac else NEWEST
    if not OLDEST <= sys.version_info[:2] <= limit or sys.maxsize < 2**32:
        this, oldest, newest = (f"{v[0]}.{v[1]}" for v in (sys.version_info, OLDEST, limit))
        example = f"py -{oldest}" if os.name == "nt" else f"python{oldest}"
        sys.exit(
            f"error: this needs a 64-bit Python from {oldest} to {newest}, not this Python {this}; "
            f"install one and name it, as in: {example} run.py"
        )


def require_a_repository() -> None:
    """DVC reads it with libraries of its own, so git itself need not be on PATH."""
    if not (ROOT / ".git").exists() and not (
        shutil.which("git") and succeeds("git", "ls-files", "--error-unmatch", "run.py")
    ):
        sys.exit(
            "error: DVC needs a git repository, and a ZIP download has none; use `git clone`, "
            "or make one here with `git init`, `git add --all` and `git commit -m Start`"
        )


def installed_by_uv(what: "list[str]") -> bool:
    """uv is several times quicker than pip. It comes from the same place as the packages."""
    settings = pip_settings()
    if "no-index" in settings:
        return False
    uv = ["uv"] if shutil.which("uv") else [str(PYTHON), "-m", "uv"]
    if not succeeds(*uv, "--version") and not succeeds(PYTHON, "-m", "pip", "install", "uv<1"):
        return False
    variables = {
        UV_NAMES[key]: " ".join(settings[key].split()) for key in UV_NAMES & settings.keys()
    }
    if "UV_FIND_LINKS" in variables:
        variables["UV_FIND_LINKS"] = variables["UV_FIND_LINKS"].replace(" ", ",")
    options = ["--python", str(PYTHON), "--index-strategy", "unsafe-best-match"]  # as pip chooses
    if sys.dont_write_bytecode:  # or every import would compile its source again
        options.append("--compile-bytecode")
    return succeeds(*uv, "pip", "install", *options, *what, **variables)


def pip_settings() -> "dict[str, str]":
    """From pip's files and environment. Where several give one setting, as pip ranks them."""
    command = [str(PYTHON), "-m", "pip", "config", "list"]
    loud = {**os.environ, "PIP_QUIET": "0"}  # a quiet pip lists nothing
    listing = subprocess.run(command, stdout=subprocess.PIPE, env=loud)
    lines = [line.partition("=") for line in os.fsdecode(listing.stdout).splitlines()]
    return {
        name[len(section) :]: ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for name, _, value in lines
        if name.startswith(section)
    }


def succeeds(*command: object, **variables: str) -> bool:
    environment, hidden = {**variables, **os.environ}, subprocess.DEVNULL
    words = list(map(str, command))
    return not subprocess.call(words, cwd=ROOT, env=environment, stdout=hidden, stderr=hidden)


def run(module: str, *arguments: str) -> None:
    """Exits if it fails. DVC runs each stage with the `python` on PATH, so .venv goes first."""
    path = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
    command = [str(PYTHON), "-m", module, *arguments]
    with subprocess.Popen(command, cwd=ROOT, env={**os.environ, "PATH": path}) as process:
        try:
            process.wait()
        except KeyboardInterrupt:  # it has had the Ctrl-C too, and may need a moment
            process.wait()
    if process.returncode:
        sys.exit(process.returncode)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
