#!/usr/bin/env bash
# Windows Python under Wine, on a fresh clone: `python run.py`, `digits verify` and the quick tests.
# It needs Debian's wine, wine64 and binutils-mingw-w64-x86-64, micromamba, and about 3 GB in TMPDIR.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=${SCRATCH:-$(mktemp -d)} # name a folder to keep it for the next run
trap 'wineserver --kill; [ -n "${SCRATCH:-}" ] || rm -rf "$scratch"' EXIT
python=$scratch/python

export WINEPREFIX=$scratch/wine WINEDEBUG=-all
# Wine 8's own C runtime lacks functions that NumPy needs; Microsoft's comes with Python.
export WINEDLLOVERRIDES="ucrtbase,msvcp140,vcruntime140,vcruntime140_1,vcomp140=n,b;winedbg.exe,mscoree,mshtml=d"
export WINEPATH="Z:$python;Z:$python/Library/bin"

if [ ! -d "$python" ]; then
    # Python 3.12 copies files with a function that Wine 8 lacks.
    micromamba create --quiet --yes --prefix "$python" -c conda-forge --platform win-64 python=3.11
    wine winecfg -v win10
    # Wheels built with Rust import this function, which Wine 8 has under another name only.
    printf 'EXPORTS\nProcessPrng=advapi32.SystemFunction036\n' > "$scratch/prng.def"
    x86_64-w64-mingw32-ld --shared -e 0 -o "$python/bcryptprimitives.dll" "$scratch/prng.def"
fi

[ -d "$scratch/clone" ] || git clone --quiet --config core.autocrlf=true . "$scratch/clone"
cd "$scratch/clone"
# Wine cannot give Python a console here, so its streams go through pipes.
windows() { : | wine "$@" 2>&1 | cat; }

echo "== Windows Python under Wine"
windows "$python/python.exe" run.py
changes=$(git status --porcelain)
[ -z "$changes" ] || { echo "the clone is not clean: $changes"; exit 1; }
windows .venv/Scripts/digits.exe verify
windows "$python/python.exe" run.py test -q
