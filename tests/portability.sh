#!/usr/bin/env bash
# Tries the last commit on other Pythons, on the oldest libraries allowed, on emulated 64-bit Arm
# and under Wine. Name parts to run only those: pythons oldest arm windows.
# It needs python3.11 to python3.14 on PATH, Debian 12 on x86-64 with the package qemu-user-static,
# what tests/wine.sh needs, and about 4 GB in TMPDIR.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/clone"
cd "$scratch/clone"
python3.11 -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet --disable-pip-version-check -c requirements-test-slow.txt uv
uv=$scratch/tools/bin/uv

verify() { # with the command that starts a Python
    "$@" -c 'import numba, numpy, platform as p
print("==", p.machine(), "Python", p.python_version(), "Numba", numba.__version__, "NumPy", numpy.__version__)'
    "$@" -m pipeline.cli verify
}

pythons() {
    for python in ${PYTHONS:-python3.11 python3.12 python3.13 python3.14}; do
        rm -rf .venv
        "$python" run.py test -q
        verify .venv/bin/python
    done
}

oldest() {
    local python=$scratch/oldest/bin/python
    python3.11 -m venv "$scratch/oldest"
    "$uv" pip install --quiet --python "$python" --resolution lowest-direct -r pyproject.toml --extra onnx
    "$uv" pip install --quiet --python "$python" -c requirements-test.txt pytest onnxruntime
    verify "$python"
    "$python" -m pytest -q
}

arm() {
    local root=$scratch/arm apt=$scratch/apt
    # A private copy of apt's state, so that the system's is left alone.
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State::Lists=$apt" -o "Dir::Cache=$apt" -o Dir::State::status=/dev/null)
    mkdir -p "$apt/partial" "$root"
    (
        cd "$apt"
        apt-get "${options[@]}" update
        apt-get "${options[@]}" download python3.11-minimal libpython3.11-{minimal,stdlib} libc6 \
            libgcc-s1 libstdc++6 libgomp1 zlib1g libexpat1 libssl3 libffi8 libbz2-1.0 liblzma5
        for package in *.deb; do dpkg-deb --extract "$package" "$root"; done
    ) 2>&1 | { grep -v 'unsandboxed' || true; }
    local site=$root/usr/lib/python3/dist-packages
    "$uv" pip install --quiet --python python3.11 --python-platform aarch64-manylinux_2_28 \
        --target "$site" -r requirements.txt
    PYTHONPATH=$site verify qemu-aarch64-static -cpu neoverse-n1 -L "$root" "$root/usr/bin/python3.11"
}

windows() { tests/wine.sh; }

for part in ${*:-pythons oldest arm windows}; do "$part"; done
