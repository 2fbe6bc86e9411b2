"""Two runs side by side, with McNemar's exact test."""

from scipy.special import bdtr

from pipeline.analysis.runs import Run, find_run
from pipeline.terminal.tables import aligned

_SIGNIFICANT = 0.05
_SEEDS_VARY = (
    "That is about these two networks only. Seeds vary too: before you credit a setting, sweep it\n"
    "with several, as in `python -m pipeline -m KEY=A,B seed=0,1,2,3,4`."
)


def run(a: str, b: str) -> None:
    old, new = find_run(a), find_run(b)
    print(f"A is {old.name}, and B is {new.name}.", _settings(old, new), sep="\n\n", end="\n\n")
    if old.test_set == new.test_set:
        print(_digits(old, new), _verdict(old, new), _SEEDS_VARY, sep="\n\n")
        return
    print("They were tested on different images, so no paired test is possible.")
    for letter, scores in {"A": old.scores, "B": new.scores}.items():
        interval = "{accuracy_low:.2%} to {accuracy_high:.2%}".format(**scores)
        print(f"{letter}: {scores['accuracy']:.2%} of {scores['samples']:,} (95%: {interval})")


def mcnemar(fixed: int, broken: int) -> float:
    """The chance of so uneven a split, if each disagreement were a toss of a fair coin."""
    # SciPy's binomial distribution function; `scipy.stats` would take a second to import.
    return min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))


def _settings(old: Run, new: Run) -> str:
    before, after = old.dotted_settings, new.dotted_settings
    rows = [(key, before.get(key, "-"), after.get(key, "-")) for key in before | after]
    changed = [row for row in rows if row[1] != row[2]]
    return aligned([("setting", "A", "B"), *changed]) if changed else "The settings are the same."


def _digits(old: Run, new: Run) -> str:
    def row(digit: str, total: int, before: set[str], after: set[str]) -> tuple[object, ...]:
        accuracies = (f"{1 - len(wrong) / total:.2%}" for wrong in (before, after))
        change = f"{100 * (len(before) - len(after)) / total:+.2f}"
        return digit, *accuracies, change, len(before - after), len(after - before)

    rows = [row(d, old.per_digit[d]["total"], old.wrong[d], new.wrong[d]) for d in old.wrong]
    everything = row("all", old.scores["samples"], _all_wrong(old), _all_wrong(new))
    return aligned([("digit", "A", "B", "change", "fixed", "broken"), *rows, everything])


def _verdict(old: Run, new: Run) -> str:
    before, after = _all_wrong(old), _all_wrong(new)
    fixed, broken = len(before - after), len(after - before)
    if not fixed + broken:
        return "They get the same test images right, so the test set cannot tell them apart."
    p = mcnemar(fixed, broken)
    shown = "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"
    counts = f"B fixes {fixed:,} and breaks {broken:,}; McNemar's exact test gives {shown}."
    if p >= _SIGNIFICANT:
        return f"{counts}\nThe test set cannot tell them apart: luck could well give such a split."
    better = "B" if fixed > broken else "A"
    return f"{counts}\nThe test set can tell them apart: {better} is better."


def _all_wrong(run: Run) -> set[str]:
    return set().union(*run.wrong.values())
