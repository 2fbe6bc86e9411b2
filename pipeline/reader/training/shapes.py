"""Strokes drawn by rule: forms of digits that the writers seldom use, and signs that are no digit.

A shape is strokes with commas between. A stroke is points on a grid, each written as its column and
its row, from 0 to 9. It curves near the points, and has a corner at any that is given twice.
"""

import numpy as np

from pipeline.base.arrays import Doubles
from pipeline.numerics.random import Stream
from pipeline.photos.marks import Mark

DIGITS = {
    0: ["50 20 15 29 69 75 60 40", "50 20 15 29 69 75 60 40, 70 19"],
    1: [
        "22 50 50 59, 29 89", "31 50 50 59, 39 79", "14 50 50 59, 19 99", "23 60 60 49, 19 79",
        "50 59, 29 89", "13 50 50 59", "07 50 50 59", "32 50 50 59",
        "04 80 80 49", "05 70 70 49", "13 70 70 49",
    ],
    2: ["12 30 70 73 19 19 89", "12 30 70 74 39 09 07 37 69 98", "10 70 70 74 74 14 14 19 19 79"],
    3: ["10 70 70 34 34 74 78 39 18", "11 40 71 63 34 34 75 78 39 18", "10 70 70 79 79 19, 24 74"],
    4: ["60 06 06 96, 60 69", "10 15 15 75, 70 79", "40 06 06 86, 63 59", "20 14 45 73, 70 59"],
    5: [
        "70 20 20 14 14 53 85 68 39 18", "70 10 10 14 14 74 74 79 79 19",
        "22 14 14 44 57 39 08, 31 90", "22 24 24 55 58 29 08, 10 90", "13 15 15 46 38 09, 21 90",
    ],
    6: ["60 22 16 29 69 76 44 16", "50 16 29 69 76 44 25"],
    7: [
        "10 80 80 39", "12 10 10 80 80 49", "10 80 80 49, 35 85", "12 10 10 80 80 49, 35 85",
        "13 10 10 70 70 79", "00 90 90 69",
    ],
    8: ["44 12 20 60 72 44 16 19 79 76 44", "71 40 11 23 76 69 29 16 71"],
    9: [
        "71 40 11 14 54 71 71 79", "71 40 11 14 54 71 71 77 59 18", "71 40 11 14 54 71 71 39",
        "61 30 02 14 44 63, 70 79", "72 50 10 03 34 73, 82 99", "71 30 02 14 54 71 71 89",
        "60 20 02 24 63 71 71 67 39 19",
    ],
}  # fmt: skip

SIGNS = [
    "12 20 60 73 44 46, 49 49", "11 40 71 63 45 47, 49 49", "22 40 72 44 46, 49 49",  # ?
    "04 84, 40 48", "00 88, 80 08", "03 93, 06 96", "04 94", "04 94 94 72, 94 76",  # + x = - arrow
    "30 29, 70 69, 03 93, 06 96", "80 19, 11 21 22 12 11, 77 87 88 78 77",  # hash, per cent
    "80 04 04 88", "71 20 05 29 78, 03 53, 05 55",  # < and euro
    "00 90 90 99 99 09 09 00", "00 09 09 99", "90 99 99 09", "09 00 00 90",  # a box and its corners
    "00 09 09 99 99 90", "09 00 00 90 90 99", "00 09, 04 94", "90 99, 04 94",
    "03 93, 30 39", "06 96, 30 39", "03 93, 60 69", "02 92, 07 97, 20 29, 70 79",  # squared paper
    "09 40 40 89, 26 66", "71 30 04 29 78", "70 10 10 19 19 79, 14 64",  # A C E
    "70 10 10 19, 14 64", "10 19, 70 79, 14 74", "10 19, 70 15 15 79",  # F H K
    "09 00 00 46 46 90 90 99", "19 10 10 79 79 70",  # M N
    "19 10 10 70 74 15", "19 10 10 70 74 14 14 79", "00 90, 40 49",  # P R T
    "10 17 49 77 70", "00 49 49 80", "00 29 29 43 43 69 69 90",  # U V W
    "15 74 61 21 06 39 78", "10 19 19 24 64 79", "02 08 08 22 42 48 48 62 92 98",  # e h m
    "12 18 18 32 72 78", "12 18 18 32 72", "30 38 69, 13 63", "70 40 31 39, 14 64",  # n r t f
    "70 79, 75 33 06 39 77", "12 19, 13 51 74 56 15",  # d p
    "10 19, 63 16 16 69", "12 17 49 77 72 72 79", "12 47 47, 72 29",  # k u y
    "89 12 30 52 06 29 85", "64 43 35 56 64 64 76 93 50 03 29 78",  # and, at
]  # fmt: skip

_SIZE = 64
_POINTS_ON_A_SEGMENT = 40


def drawn(shape: str, stream: Stream) -> Mark:
    """By a hand that misses each point a little."""
    misses = 0.55 * stream.uniform(10, 10, 2)
    strokes = [[(int(p[1]), int(p[0])) for p in stroke.split()] for stroke in shape.split(",")]
    width = 1 + 0.25 * stream.uniform(1)[0]
    return _inked([np.array([p + misses[p] for p in s]) * (1, width) for s in strokes])


def scribble(stream: Stream) -> Mark:
    strokes, points = (stream.uniform(2) * (1.5, 2) + (2.5, 6)).astype(int)
    return _inked(list(4.5 + 4.5 * stream.uniform(strokes, points, 2)))


def _inked(strokes: list[Doubles]) -> Mark:
    ink = np.zeros((2 * _SIZE, 2 * _SIZE), np.uint8)
    along = np.arange(_POINTS_ON_A_SEGMENT + 1)[:, np.newaxis, np.newaxis] / _POINTS_ON_A_SEGMENT
    for points in strokes:
        for _ in range(2):  # Chaikin's curve: cut each corner, and then the new corners
            a, b = points[:-1], points[1:]
            inner = np.stack([0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b], axis=1).reshape(-1, 2)
            points = np.vstack([points[0], inner, points[-1]])
        dots = points[:-1] + along * (points[1:] - points[:-1])
        y, x = ((dots.reshape(-1, 2) + 1) * (_SIZE / 10)).astype(int).T
        for down, across in np.ndindex(3, 3):
            ink[y + down, x + across] = 255
    return Mark(0, 0, ink).part(ink > 0)
