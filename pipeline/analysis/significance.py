"""Could luck have given this difference? (`scipy.stats` would take a second to import.)"""

import math
from collections.abc import Sequence
from statistics import mean, variance

from scipy.special import bdtr, stdtrit

LEVEL = 0.05


def mcnemar(fixed: int, broken: int) -> float:
    """Return the chance of so uneven a split, if a fair coin settled each disagreement."""
    return min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))


def interval_of_change(a: Sequence[float], b: Sequence[float]) -> tuple[float, float]:
    """Return Welch's 95% interval for mean(b) - mean(a). A lone value borrows its variance."""
    groups = [group for group in (a, b) if len(group) > 1]
    if len(groups) == 1:
        squared_error = variance(groups[0]) * (1 / len(a) + 1 / len(b))
        freedom: float = len(groups[0]) - 1
    else:
        squared_error = sum(variance(group) / len(group) for group in groups)
        doubt = sum((variance(group) / len(group)) ** 2 / (len(group) - 1) for group in groups)
        freedom = squared_error**2 / doubt if doubt else 1
    reach = float(stdtrit(freedom, 1 - LEVEL / 2)) * math.sqrt(squared_error)
    change = mean(b) - mean(a)
    return change - reach, change + reach


def reach_of_mean(values: Sequence[float]) -> float:
    """Return half the width of Student's 95% interval for the mean, or 0 for a single value."""
    if len(values) < 2:
        return 0.0
    return float(stdtrit(len(values) - 1, 1 - LEVEL / 2)) * math.sqrt(
        variance(values) / len(values)
    )
