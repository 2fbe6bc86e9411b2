"""Reading one row: of all the ways to part its ink into digits and dirt, the likeliest.

The row's marks, and the slices of those that are not clearly one digit, stand in a line. Each short
run of them is a guess at a digit, which the network weighs. chains.py then chooses among them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.photos.cutting import slices
from pipeline.photos.marks import Mark, gap_between, joined
from pipeline.reader.chains import Digit, Guess, likeliest
from pipeline.reader.hand import Hand, ramp
from pipeline.reader.judging import DIGITS, SIGN, Judge

_CLEAR = 0.97  # a mark that is a digit with this chance is not cut
_WIDEST, WIDEST_GAP = 1.8, 0.35  # of a digit, in heights of the writing
_MOST_PIECES = 14
# How much less likely a reading is for each of these.
_CUT = 0.2  # a digit that touches the next
_CLOSE = 0.2  # one that nearly does
_STACKED = 0.01  # one that is above the next
_JOIN = 0.6  # a digit's loose stroke
_JOIN_BESIDE = 0.08  # one that could be a comma, or the next digit
_SIGN = 0.03  # a letter or another sign
_LEFT_OUT = 0.01  # as much ink as a digit has, that is no digit


class _Piece(NamedTuple):
    mark: Mark
    source: Mark  # that it was cut from, or itself


def read_row(marks: list[Mark], hand: Hand, judge: Judge) -> list[Digit]:
    pieces = _pieces(_without_dots(marks, hand), hand, judge)
    if not pieces:
        return []
    runs, partings = list(_runs(pieces, hand)), _partings(pieces, hand)
    guesses = []
    for (start, stop, mark), chances in zip(
        runs, judge.chances([m for *_, m in runs]), strict=True
    ):
        fits = chances[DIGITS] * hand.fit(mark)
        value, likeness, parting = int(fits.argmax()), math.fsum(fits), partings[stop]
        if likeness:
            prior = parting * _joining(pieces[start:stop], hand)
            guesses.append(Guess(start, stop, mark, value, prior, float(fits[value]), likeness))
        is_whole = mark.area == pieces[start].source.area
        if stop == start + 1 or is_whole:
            chance = 1.001 - likeness
            prior = max(_leaving_out(mark, hand), _SIGN * float(chances[SIGN]) * is_whole)
            guesses.append(Guess(start, stop, mark, None, parting * prior, chance, chance))
    return _doubted_among_letters(likeliest(guesses), marks, hand, judge)


def _doubted_among_letters(
    digits: list[Digit], marks: list[Mark], hand: Hand, judge: Judge
) -> list[Digit]:
    """In a row of words, what looks like a 0 or a 1 is as likely an o or an l."""
    tall = [mark for mark in marks if 2 * mark.height > hand.height]
    letters = int(np.count_nonzero(judge.chances(tall)[:, SIGN] > 0.8))
    if letters < max(4, len(digits) / 2):
        return digits
    share = len(digits) / (len(digits) + letters)
    return [digit._replace(confidence=share * digit.confidence) for digit in digits]


def _without_dots(marks: list[Mark], hand: Hand) -> list[Mark]:
    """But a dot under a stroke stays with it, or a question mark would be a 7."""
    strokes = [mark for mark in marks if not hand.is_dot(mark)]
    for dot in (mark for mark in marks if hand.is_full_stop(mark)):
        in_line = [
            n for n, mark in enumerate(strokes) if mark.left < dot.left and dot.right < mark.right
        ]
        if len(in_line) == 1:
            above = strokes[in_line[0]]
            if 0 <= dot.top - above.bottom < 0.4 * above.height:
                strokes[in_line[0]] = joined([above, dot])
    return strokes


def _pieces(marks: list[Mark], hand: Hand, judge: Judge) -> list[_Piece]:
    placed: list[tuple[int, _Piece]] = []
    for mark, chances in zip(marks, judge.chances(marks), strict=True):
        may_be_more = mark.width > 0.55 * hand.height and 0.5 < mark.height / hand.height < 2.5
        is_clear = chances[DIGITS].max() > _CLEAR or chances[SIGN] > 0.8
        parts = slices(mark, hand.height) if may_be_more and not is_clear else [mark]
        # Leaning slices overlap, so their own order is kept.
        places = np.maximum.accumulate([part.left + part.right for part in parts]).tolist()
        placed += zip(places, (_Piece(part, mark) for part in parts), strict=True)
    return [piece for _, piece in sorted(placed, key=lambda pair: pair[0])]


def _runs(pieces: list[_Piece], hand: Hand) -> Iterator[tuple[int, int, Mark]]:
    widest_gap = WIDEST_GAP * hand.height
    for start, (run, _) in enumerate(pieces):
        yield start, start + 1, run
        for stop, (mark, _) in enumerate(pieces[start + 1 : start + _MOST_PIECES], start + 2):
            down, across = gap_between(run, mark)
            run = joined([run, mark])
            if across > widest_gap or run.width > _WIDEST * max(hand.height, run.height):
                break
            if down <= widest_gap:  # or else a later piece may yet bridge it
                yield start, stop, run


def _partings(pieces: list[_Piece], hand: Hand) -> list[float]:
    """For ending a digit before each piece, and after the last."""
    last = {piece.source: n for n, piece in enumerate(pieces)}
    weights: list[float] = []
    reach, before = -1, None
    for n, (_, source) in enumerate(pieces):
        is_large = source.length > hand.height / 2
        weights.append(
            _CUT if reach >= n else _apart(before, source, hand) if before and is_large else 1
        )
        reach, before = max(reach, last[source]), source if is_large else before
    return [*weights, 1]


def _apart(a: Mark, b: Mark, hand: Hand) -> float:
    across = min(a.right, b.right) - max(a.left, b.left)  # how far their boxes overlap
    down = min(a.bottom, b.bottom) - max(a.top, b.top)
    if across > min(a.width, b.width) / 2 and down < min(a.height, b.height) / 2:
        return _STACKED
    return _CLOSE if across > -hand.height / 16 else 1


def _joining(run: list[_Piece], hand: Hand) -> float:
    main, *others = sorted(dict.fromkeys(p.source for p in run), key=lambda mark: -mark.area)
    weight = 1.0
    for mark in others:
        is_beside = not main.left < (mark.left + mark.right) / 2 < main.right
        is_a_comma = 2 * mark.top > main.top + main.bottom and 3 * mark.length < main.length
        is_a_digit = min(main.height, mark.height) > 0.6 * hand.height
        weight *= _JOIN_BESIDE if is_beside and (is_a_comma or is_a_digit) else _JOIN
        weight *= min(1, 1.5 * mark.darkness / main.darkness)
    return weight


def _leaving_out(mark: Mark, hand: Hand) -> float:
    """1 for a dot or a faint smudge, and the less, the more of the pen's ink it has."""
    ink = max(0, mark.length - 1.5 * mark.pen) / (2 * hand.height)  # about 1 in a digit
    ink *= ramp(mark.darkness / hand.darkness, 0.2, 0.7) * ramp(mark.darkness, 15, 60)
    if hand.is_cut_off(mark):
        ink *= 0.1
    digits = max(1, round(min(mark.width, mark.length / 2) / (0.7 * hand.height)))
    return math.prod([1 / (1 + ink / digits / _LEFT_OUT)] * min(digits, 20))
