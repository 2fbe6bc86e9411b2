"""Every import is declared, and the pins install without a compiler on a classroom's laptops."""

import ast
import os
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.project import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
# Each file of pins adds to those before it.
PINS = {
    None: "requirements.txt",
    "test": "requirements-test.txt",
    "test-slow": "requirements-test-slow.txt",
}
PACKAGE_OF = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "hydra": "hydra-core",
    "sklearn": "scikit-learn",
    "vl_convert": "vl-convert-python",
    "yaml": "pyyaml",
}


def required(lines):
    for requirement in map(Requirement, lines):
        if requirement.name == PROJECT["name"]:
            yield from required(line for extra in requirement.extras for line in EXTRAS[extra])
        else:
            yield requirement


def declared(*extras):
    lines = PROJECT["dependencies"] + [line for extra in extras if extra for line in EXTRAS[extra]]
    return list(required(lines))


def pinned(extra):
    files = list(PINS.values())[: list(PINS).index(extra) + 1]
    return [line for name in files for line in (ROOT / name).read_text().splitlines()]


def names(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


def imported_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


@pytest.mark.parametrize(
    ("folder", "extras"),
    [("pipeline", ["onnx", "optuna", "ray"]), ("tests", ["test-slow"]), ("benchmarks", ["bench"])],
)
def test_every_imported_package_is_declared(folder, extras):
    modules = {name.partition(".")[0] for name in imported_in(folder)}
    modules -= {*sys.stdlib_module_names, "pipeline", "tests", "benchmarks"}
    packages = {canonicalize_name(PACKAGE_OF.get(module, module)) for module in modules}
    assert "numpy" in packages
    assert packages - names(declared(*extras)) == set()


@pytest.mark.parametrize("extra", PINS)
def test_every_declared_package_is_pinned(extra):
    assert names(declared(extra)) - names(required(pinned(extra))) == set()


def test_the_quick_tests_need_neither_ray_nor_a_browser_driver():
    assert not {"ray", "playwright"} & names(required(pinned("test")))


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-pc-windows-msvc",
        "aarch64-manylinux_2_28",
        "aarch64-apple-darwin",
        "x86_64-apple-darwin",
    ],
)
def test_the_pins_are_complete_and_have_wheels(platform, python):
    pytest.importorskip("uv")
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "pyproject.toml"]
    command += ["--extra", "test-slow", "--python-platform", platform, "--python-version", python]
    command += ["--no-header", "--no-annotate", "--only-binary", ":all:"]
    command += ["--no-binary", "antlr4-python3-runtime"]  # Hydra's parser is plain Python
    pins = pinned("test-slow")
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}  # onnxruntime's oldest
    done = subprocess.run(
        command, input="\n".join(pins), cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.split()) - {pin.split()[0] for pin in pins} == set()
