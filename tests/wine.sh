#!/usr/bin/env bash
# Windows Python and git under Wine, on a fresh clone of the last commit.
# It needs Debian 12's wine and wine64, what tests/wine_git.sh needs, micromamba, and 3 GB in TMPDIR.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=${SCRATCH:-$(mktemp -d)} # name a folder to keep it for the next run
trap 'wineserver --kill || true; [ -n "${SCRATCH:-}" ] || rm -rf "$scratch"' EXIT
python=$scratch/python

export WINEPREFIX=$scratch/wine WINEDEBUG=-all
# Wine 8's own C runtime lacks functions that NumPy needs; Microsoft's comes with Python.
export WINEDLLOVERRIDES="ucrtbase,msvcp140,vcruntime140,vcruntime140_1,vcomp140=n,b;winedbg.exe,mscoree,mshtml=d"
export WINEPATH="Z:$python;Z:$python/Library/bin;Z:$scratch/git/bin"

if [ ! -d "$python" ]; then
    # Python 3.12 copies files with a function that Wine 8 lacks.
    micromamba create --quiet --yes --prefix "$python" -c conda-forge --platform win-64 python=3.11
    wine winecfg -v win10
    # Wheels built with Rust import this function, which Wine 8 has under another name only.
    printf 'EXPORTS\nProcessPrng=advapi32.SystemFunction036\n' > "$scratch/prng.def"
    x86_64-w64-mingw32-ld --shared -e 0 -o "$python/bcryptprimitives.dll" "$scratch/prng.def"
fi
[ -f "$scratch/git/bin/git.exe" ] || tests/wine_git.sh "$scratch/git"

# Wine cannot give Python a console here, so its streams go through pipes.
windows() { : | wine "$@" 2>&1 | cat; }
require_a_clean_clone() {
    changes=$(windows git status --porcelain)
    [ -z "$changes" ] || { echo "the clone is not clean: $changes"; exit 1; }
}

echo "== Windows Python under Wine"
windows git config --global core.autocrlf true # as Git for Windows sets it
# Only .venv is kept from an earlier run. Debian's git can fetch from a worktree too.
[ ! -d "$scratch/clone/.venv" ] || mv "$scratch/clone/.venv" "$scratch"
rm -rf "$scratch/clone" "$scratch/origin"
git clone --quiet --bare . "$scratch/origin"
cd "$scratch"
windows git clone --quiet origin clone
[ ! -d .venv ] || mv .venv clone
cd clone

windows python run.py
require_a_clean_clone

WINEPATH="Z:$PWD/.venv/Scripts;$WINEPATH" # as .venv\Scripts\activate does
windows digits verify
windows digits check --strict
windows python -m pipeline recipe=fast 'data.path=data\raw\mnist' 'hydra.run.dir=outputs\fast'
windows python -m pipeline -m recipe=bigmoyan 'model.hidden=[9],[30]' seed=0,1 \
    'hydra.sweep.dir=multirun\sizes'
windows digits compare HEAD 'outputs\fast'
windows digits compare 'multirun\sizes'
windows digits report 'outputs\fast'
windows digits predict 'tests\fixtures\scans\7'
windows python run.py test -q -rsfE
require_a_clean_clone
