"""One self-contained HTML page about a run, or about a sweep."""

import sys
from pathlib import Path

from pipeline.analysis.groups import find_runs
from pipeline.analysis.run_page import run_page
from pipeline.analysis.sweep_page import sweep_page
from pipeline.base.files import is_stream, write_bytes
from pipeline.commands.overwriting import check_page


def run(name: str, output: Path | None) -> None:
    runs = find_runs(name)
    output = output or (Path(name) if Path(name).is_dir() else Path()) / "report.html"
    check_page(output)
    page, notes = run_page(runs[0]) if len(runs) == 1 else sweep_page(name, runs)
    write_bytes(output, page.encode())
    for note in notes:
        print(note, file=sys.stderr)
    if not is_stream(output):
        print(f"Wrote {output}")
