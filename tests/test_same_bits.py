import os
import platform
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

from pipeline import cli
from pipeline.commands import verify
from tests.project import ROOT


def x86(cpu, features, openblas, keep=()):
    unwanted = [name for name in __cpu_dispatch__ if __cpu_features__[name] and name not in keep]
    return {
        "NUMBA_CPU_NAME": cpu,
        "NUMBA_CPU_FEATURES": features,
        "NPY_DISABLE_CPU_FEATURES": " ".join(unwanted),
        "OPENBLAS_CORETYPE": openblas,
    }


def needs(*features):
    present = platform.machine() in ("x86_64", "AMD64") and all(map(__cpu_features__.get, features))
    skip = pytest.mark.skipif(not present, reason=f"needs an x86-64 CPU {' '.join(features)}")
    return skip, pytest.mark.slow  # everything is compiled again


BELOW_AVX512 = [name for name in __cpu_dispatch__ if "512" not in name and name != "X86_V4"]
VARIANTS = [
    *(pytest.param({"NUMBA_NUM_THREADS": n}, id=f"{n} threads") for n in ("1", "2", "5")),
    pytest.param(x86("x86-64", "", "Nehalem"), id="baseline", marks=needs()),
    pytest.param(x86("haswell", "", "Haswell", BELOW_AVX512), id="AVX2", marks=needs("AVX2")),
    pytest.param(
        x86("skylake-avx512", "", "SkylakeX", __cpu_dispatch__),
        id="AVX-512",
        marks=needs("AVX512_SKX"),
    ),
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_recorded_hashes_hold(variant):
    command = [sys.executable, "-m", "pipeline.cli", "verify"]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | variant, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("  same\n") == len(verify.CASES)


def test_verify_fails_on_other_bits(monkeypatch, capsys):
    case = verify.CASES[0]
    other_seed = case._replace(settings=verify.replace(case.settings, seed=1))
    monkeypatch.setattr(verify, "CASES", [other_seed])
    monkeypatch.setattr(sys, "argv", ["digits", "verify"])
    with pytest.raises(SystemExit, match="differ"):
        cli.main()
    assert f"DIFFERENT from {case.expected_hash}" in capsys.readouterr().out


def test_copies_of_the_project_share_compiled_code_until_it_is_edited(finished_project, project):
    code = "from pipeline.numerics.kernels.caching import cache_folder; print(cache_folder())"
    shared = finished_project.run("python", "-c", code)
    assert project.run("python", "-c", code) == shared
    project.edit("pipeline/numerics/memory.py", "LINE = 16", "LINE = 8")
    assert project.run("python", "-c", code) != shared
    project.environment["NUMBA_CACHE_DIR"] = "params.yaml/cache"  # as with no home folder
    assert os.path.join("kernels", "__pycache__") in project.run("python", "-c", code)


def test_a_damaged_cache_heals_itself(tmp_path):
    code = "import numpy as np; from pipeline.numerics.sums import add_up; "
    code += "print(add_up(1.0, np.float32([4.5, 8])))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}

    def run():
        output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
        assert output.split()[-1] == b"13.5"
        return "loaded" if b"data loaded" in output else "compiled"

    assert run() == "compiled"
    for suffix, damage in {
        "nbi": lambda b: b"",
        "nbc": lambda b: b[:200] + bytes(999) + b[1199:],
    }.items():
        [path] = tmp_path.rglob(f"*.{suffix}")
        path.write_bytes(damage(path.read_bytes()))
        assert run() == "compiled"
    assert run() == "loaded"
