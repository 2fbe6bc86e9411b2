"""Tables for the terminal, and for Markdown."""

import re
from collections.abc import Sequence
from itertools import zip_longest

Rows = Sequence[Sequence[object]]  # the first is the heading


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def aligned(rows: Rows) -> str:
    """Make each column as wide as its widest cell, and set it right. A row may end early."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)


def markdown_table(rows: Rows) -> str:
    heading, *body = ([markdown_text(str(cell)) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["--:"] * len(heading), *body])


def markdown_text(text: str) -> str:
    """Return it on one line, with a backslash before whatever could start markup."""
    return re.sub(
        r"[\\`*\[\]|&~$]|<(?! )|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
    )
