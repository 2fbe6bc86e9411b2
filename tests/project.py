"""A scratch copy of the project, driven through its real commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import scipy.io
from PIL import Image

from pipeline.base.digits import Digits

ROOT = Path(__file__).parents[1]
RESULTS = (
    "params.resolved.yaml",
    "models/network.safetensors",
    "models/network.txt",
    "metrics/scores.json",
    "metrics/per_digit.json",
    "metrics/mistakes.json",
    "metrics/origin.json",
    "metrics/plots/learning_curve.json",
    "metrics/plots/confusion.json",
    "metrics/plots/errors.json",
    "data/examples.png",
)


def shipped_digits(name):
    def variable(file):
        return scipy.io.loadmat(ROOT / f"data/raw/mnist/{file}.mat")[file]

    images = variable(name).reshape(-1, 28, 28).copy()
    return Digits(images, variable(f"{name}_labels").ravel().astype("int64"))


def results_in(folder):
    return {name: (folder / name).read_bytes() for name in RESULTS}


def the_error(output):
    """The one line that reports the error."""
    assert "Traceback" not in output
    [line] = [line for line in output.splitlines() if line.startswith("error: ")]
    return line


def stages_in(output):
    return [name for name in re.findall(r"Running stage '(\w+)'", output) if name != "inventory"]


class Project:
    def __init__(self, path):
        self.path = path
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "DVC_"))},
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": str(path.parent / "dvc-site-cache"),
            "NUMBA_NUM_THREADS": "1",
        }
        # With this set, a __pycache__ that changed the hash of a dependency would go unseen.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        # With this, so would a file that is opened in Windows' own encoding.
        self.environment.pop("PYTHONUTF8", None)

    @classmethod
    def from_checkout(cls, path):
        """What a clone would hold, if every edit in this checkout were committed."""
        listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            if (ROOT / name).is_file():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, path / name)
        project = cls(path)
        project.run("git", "init")
        project.sign()
        return project

    def sign(self):
        self.run("git", "config", "user.name", "tests")
        self.run("git", "config", "user.email", "tests@example.invalid")
        self.run("git", "config", "commit.gpgsign", "false")

    def copy_to(self, path):
        shutil.copytree(self.path, path, symlinks=True)
        return Project(path)

    def use_digits(self, train, test):
        for name, (images, labels) in {"mnist_train": train, "mnist_test": test}.items():
            for file, values in {name: images.reshape(-1, 784), f"{name}_labels": labels}.items():
                scipy.io.savemat(self.path / f"data/raw/mnist/{file}.mat", {file: values})

    def add_pictures(self, name, digits):
        for number, (image, label) in enumerate(zip(*digits, strict=True)):
            (self.path / name / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(self.path / name / f"{label}/{number}.png")

    def start(self, *command, **options):
        if options.get("shell"):
            [command] = command
        else:  # Windows would search our own PATH
            command = shutil.which(command[0], path=self.environment["PATH"]), *command[1:]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        options = pipes | {"errors": "replace"} | options
        return subprocess.Popen(command, cwd=self.path, env=self.environment, **options)

    def run(self, *command, fails=False, **options):
        with self.start(*command, **options) as process:
            output, _ = process.communicate()
        assert (process.returncode != 0) == fails, output
        return output

    def app(self, *arguments, fails=False):
        return self.run("python", "-m", "pipeline", *arguments, fails=fails)

    def digits(self, *arguments, fails=False):
        return self.run("python", "-m", "pipeline.cli", *arguments, fails=fails)

    def repro(self, *arguments):
        """The stages that ran, apart from the one that always does."""
        return stages_in(self.run("dvc", "repro", *arguments))

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "Results")

    def changes(self):
        return self.run("git", "status", "--porcelain")

    def edit(self, name, old, new):
        text = (self.path / name).read_text("utf-8")
        assert old in text
        (self.path / name).write_bytes(text.replace(old, new, 1).encode())

    def json(self, name):
        return json.loads((self.path / name).read_text())
