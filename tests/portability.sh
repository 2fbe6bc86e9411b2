#!/usr/bin/env bash
# Runs `digits verify` on other Pythons, on the oldest libraries allowed, and on emulated 64-bit Arm.
# It needs python3.11, python3.12 and python3.13 on PATH, Debian 12 on x86-64 with the package
# qemu-user-static, and about 3 GB in TMPDIR. Name parts to run only those: pythons oldest arm.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
libraries=(numba numpy pillow pyyaml platformdirs safetensors scipy tqdm)

verify_with() { # a Python, then what pip is to install
    local python=$1 venv=$scratch/venv
    shift
    "$python" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet "$@"
    echo "== $("$venv/bin/python" -V)," $("$venv/bin/pip" freeze | grep -E '^(numba|numpy)==')
    "$venv/bin/python" -m pipeline.cli verify
}

pythons() {
    for python in ${PYTHONS:-python3.11 python3.12 python3.13}; do
        verify_with "$python" -c requirements.txt "${libraries[@]}"
    done
}

oldest() {
    local floors
    floors=$(sed -nE 's/.*"(numba|numpy)>=([0-9.]+).*/\1==\2/p' pyproject.toml)
    verify_with python3.11 $floors "${libraries[@]}"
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
    # This one is pure Python and has no wheel, so it cannot go through --platform.
    .venv/bin/pip wheel --quiet --wheel-dir "$scratch/wheels" -c requirements.txt antlr4-python3-runtime
    .venv/bin/pip install --quiet --target "$site" --find-links "$scratch/wheels" \
        --only-binary :all: --python-version 3.11 --no-compile \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        -c requirements.txt "${libraries[@]}"
    local python=(qemu-aarch64-static -cpu neoverse-n1 -L "$root" "$root/usr/bin/python3.11")
    export PYTHONPATH=$site
    "${python[@]}" -c 'import platform; print("==", platform.machine(), "under QEMU")'
    "${python[@]}" -m pipeline.cli verify
    unset PYTHONPATH
}

for part in ${*:-pythons oldest arm}; do "$part"; done
