"""The likeliest chain of guesses that covers a row, and how sure each of its digits is.

A chain's weight is the product of its guesses' weights. Logarithms would be usual here, but their
last bits vary from one CPU to the next.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.photos.marks import Mark

_LEAST_WEIGHT = 1e-300


class Guess(NamedTuple):
    """That the pieces of a row from `start` to before `stop` are one digit, or dirt."""

    start: int
    stop: int
    mark: Mark
    value: int | None  # None for dirt
    prior: float  # from how the pieces lie
    chance: float  # of that value, from the network
    likeness: float  # the chance of any value


class Digit(NamedTuple):
    value: int
    confidence: float  # among the readings of its row
    likeness: float  # the chance that it is a digit at all
    mark: Mark

    @property
    def clarity(self) -> float:
        return self.confidence * self.likeness


def likeliest(guesses: list[Guess]) -> list[Digit]:
    """`guesses` are in the order of their starts."""
    return [digit for stretch in _stretches(guesses) for digit in _digits(stretch)]


def _stretches(guesses: list[Guess]) -> Iterator[list[Guess]]:
    """Parted wherever no guess crosses, so that the products stay far from underflow."""
    first = reach = 0
    for n, guess in enumerate(guesses):
        if n and guess.start >= reach:
            yield guesses[first:n]
            first = n
        reach = max(reach, guess.stop)
    yield guesses[first:]


def _digits(guesses: list[Guess]) -> Iterator[Digit]:
    """A digit's confidence is the share of all chains' weight that agrees with it."""
    first, last = guesses[0].start, max(guess.stop for guess in guesses)
    # The forward-backward algorithm: the weight of all chains up to each place, and from it on.
    before, after = defaultdict(float, {first: 1.0}), defaultdict(float, {last: 1.0})
    for guess in guesses:
        before[guess.stop] += before[guess.start] * guess.prior * guess.likeness
    for guess in reversed(guesses):
        after[guess.start] += guess.prior * guess.likeness * after[guess.stop]
    for chosen in _best_chain(guesses, first, last):
        if chosen.value is not None:
            middle = (chosen.start + chosen.stop) // 2  # a cut one slice away gives the same digit
            agreeing = math.fsum(
                before[guess.start] * guess.prior * guess.chance * after[guess.stop]
                for guess in guesses
                if guess.value == chosen.value and guess.start <= middle < guess.stop
            )
            confidence = agreeing / max(before[last], _LEAST_WEIGHT)
            yield Digit(chosen.value, confidence, chosen.likeness, chosen.mark)


def _best_chain(guesses: list[Guess], first: int, last: int) -> list[Guess]:
    """Viterbi's algorithm."""
    best: dict[int, tuple[float, list[Guess]]] = {first: (1, [])}
    for guess in guesses:
        weight, chain = best[guess.start]
        weight *= guess.prior * guess.chance
        if guess.stop not in best or weight > best[guess.stop][0]:
            best[guess.stop] = weight, [*chain, guess]
    return best[last][1]
