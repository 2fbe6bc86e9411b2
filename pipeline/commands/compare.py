"""Two runs, or two groups of seeds, side by side."""

import json
from collections.abc import Iterator

from pipeline.analysis.comparison import Facts, Runs, comparison
from pipeline.analysis.groups import two_groups
from pipeline.analysis.runs import as_typed
from pipeline.terminal.tables import Rows, aligned, markdown_table, markdown_text, percent

Block = str | Rows  # a paragraph or a table

_DATA = {
    "train": "training data",
    "validation": "validation data",
    "test": "test data",
    "own_test": "own test data",
    "preparation": "preparation of the pictures",
}
_ROWS = {"test": "all", "validation": "validation", "own_test": "own"}
_SETS = {
    "validation": "the validation set",
    "test": "the test set",
    "own_test": "your own test set",
}
_SEEDS_VARY = (
    "That is about these two networks only. Seeds vary too: before you credit a setting, run\n"
    "`python -m pipeline -m KEY=A,B seed=0,1,2,3,4` and give `digits compare` the sweep's folder."
)


def run(a: str, b: str | None, as_json: bool, as_markdown: bool) -> None:
    old, new = two_groups(a, b)
    facts = comparison(old, new)
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    paragraph, table = (markdown_text, markdown_table) if as_markdown else (str, aligned)
    blocks = [*_what_differs(facts, old, new), *_results(facts, old, new)]
    print("\n\n".join(paragraph(b) if isinstance(b, str) else table(b) for b in blocks))
    if "p" in facts["test"] and facts["test"]["p"] < 1:
        print(f"\n{_SEEDS_VARY}")


def _what_differs(facts: Facts, a: Runs, b: Runs) -> Iterator[Block]:
    yield f"A is {_described(a)}, and B is {_described(b)}."
    yield from facts["notes"]
    if settings := facts["settings"]:
        rows = [
            (key, as_typed(sides["a"]), as_typed(sides["b"])) for key, sides in settings.items()
        ]
        yield [("setting", "A", "B"), *rows]

    differs = facts["differs"]
    data = [name for part, name in _DATA.items() if differs[part]]
    code = [f"code ({', '.join(differs['code'])})"] if differs["code"] else []
    different = [*(["settings"] if settings else []), *data, *code]
    sentences = [f"They differ in their {_listed(different)}."] if different else []
    if differs["code"] is None:
        sentences.append("Their training data and code may differ: format 1 records neither.")
    else:
        kinds = {"settings": settings, "data": data, "code": code, "weights": differs["weights"]}
        if same := [kind for kind, differences in kinds.items() if not differences]:
            sentences.append(f"They have the same {_listed(same)}.")
    yield " ".join(sentences)


def _described(runs: Runs) -> str:
    return runs[0].name if len(runs) == 1 else f"{len(runs)} runs ({', '.join(_names(runs))})"


def _names(runs: Runs) -> list[str]:
    """Jobs of one sweep are known by their numbers, after the first."""
    sweep = runs[0].name.rstrip("0123456789")
    in_a_folder = sweep.endswith(("/", "\\"))
    return [runs[0].name, *(run.name.removeprefix(sweep * in_a_folder) for run in runs[1:])]


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def _results(facts: Facts, a: Runs, b: Runs) -> Iterator[Block]:
    paired = len(a) == len(b) == 1
    rows = facts.get("digits", {}) | {_ROWS[part]: facts[part] for part in _ROWS if part in facts}
    counts = ["fixed", "broken"] if paired and any("p" in row for row in rows.values()) else []
    yield [
        ["digit", "A", "B", "change", *counts],
        *(
            [name, *_cells(row), *(row.get(key, "-") for key in counts)]
            for name, row in rows.items()
        ),
    ]
    for part, name in _SETS.items():
        row = facts.get(part, {})
        if "p" in row:
            yield _paired_verdict(row, name)
        elif "interval" in row:
            yield _group_verdict(row, name)
        elif "change" in row and facts["differs"][part] and part != "validation":
            yield f"They have different images in {name}, so no paired test is possible."
    if paired and facts["differs"]["test"]:
        yield f"A: {_with_interval(a[0].scores)}.\nB: {_with_interval(b[0].scores)}."


def _with_interval(scores: Facts) -> str:
    low, high = percent(scores["accuracy_low"]), percent(scores["accuracy_high"])
    return f"{percent(scores['accuracy'])} of {scores['samples']:,} (95%: {low} to {high})"


def _cells(row: Facts) -> list[str]:
    spreads = (f" ± {100 * row[sd]:.2f}" if sd in row else "" for sd in ("a_sd", "b_sd"))
    means = [percent(row[side]) + spread for side, spread in zip("ab", spreads, strict=True)]
    return [*means, _points(row["change"]) if "change" in row else "-"]


def _points(change: float) -> str:
    return f"{100 * change:+z.2f}"


def _paired_verdict(row: Facts, name: str) -> str:
    if not row["fixed"] + row["broken"]:
        return f"They get the same test images right, so {name} cannot tell them apart."
    p = "p < 0.0001" if row["p"] < 1e-4 else f"p = {row['p']:.2g}"
    counts = f"B fixes {row['fixed']:,} and breaks {row['broken']:,}"
    if row["better"]:
        verdict = f"can tell them apart: {row['better'].upper()} is better"
    else:
        verdict = "cannot tell them apart: luck could well give such a split"
    return f"{counts}; McNemar's exact test gives {p}.\n{name.capitalize()} {verdict}."


def _group_verdict(row: Facts, name: str) -> str:
    change = f"On {name}, B minus A is {_points(row['change'])} points"
    if not row["interval"]:
        return f"{change}.\nThe seeds all tie there, so they give no interval."
    low, high = map(_points, row["interval"])
    if row["better"]:
        verdict = f"That is more than the seeds vary: {row['better'].upper()} is better."
    else:
        verdict = "That includes zero, so these seeds cannot tell them apart."
    return f"{change} (95% interval over seeds: {low} to {high}).\n{verdict}"
