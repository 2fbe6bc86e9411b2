"""Finds the pictures, and any labels, inside one array."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import (
    Array,
    Labels,
    NamedArray,
    NeedsSetting,
    Pair,
    Pictures,
    is_one_hot,
)
from pipeline.datasets.limits import MAX_SIDE, MIN_SIDE, check_side, is_square
from pipeline.datasets.names import is_label_heading
from pipeline.settings.schema import Data

_MOST_OBLONG = 4  # a picture's longer side over its shorter, unless data.shape says otherwise
_CLEARLY_LESS, _SAMPLE_PIXELS = 0.8, 50_000
_AXES = {  # of a stack, in the order of (count, height, width, colours)
    "N x height x width": (0, 1, 2),
    "height x width x N": (2, 0, 1),
    "N x height x width x channels": (0, 1, 2, 3),
    "N x channels x height x width": (0, 2, 3, 1),
    "height x width x channels x N": (3, 0, 1, 2),
}


class NoLabels(UserError):
    def __init__(self, array: NamedArray, cure: str) -> None:
        super().__init__(f"{array} has no labels; {cure}")
        self.array = array


class _View(NamedTuple):
    """One way to see an array."""

    pictures: Pictures
    has_labels: bool = False
    labels: Array | None = None  # None too where they could be in either of two columns


def labelled(array: NamedArray, labels: Labels | None, data: Data) -> Pair:
    """Return the pictures in `array`, with the separate `labels` or else with labels of its own."""
    if array.pictures and not labels:
        return Pair(Pictures(None, array, array.labelled_by), Labels(array.values, array))
    bare: list[_View] = []
    seen = []
    for views in _views(array, data):
        bare += (view for view in views if not view.has_labels)
        if labels and (fitting := [v for v in bare if v.pictures.total == len(labels.values)]):
            return Pair(_smoothest(fitting).pictures, labels)
        seen.append(views)
        if not labels and any(view.has_labels for view in views):
            break
    counts_alike = labels and len(labels.values) in array.values.shape
    for views in seen:
        if tables := [view for view in views if view.has_labels]:
            view = _smoothest([view for view in tables if view.labels is not None] or tables)
            if view.labels is None:
                raise _no_pictures(array, data) if counts_alike else _which_column(array)
            return Pair(view.pictures, Labels(view.labels, array))
    if not bare or counts_alike:
        raise _no_pictures(array, data)
    if not labels:
        raise NoLabels(array, "add a label column, or name a folder that also holds the label file")
    raise UserError(
        f"{array} has {bare[0].pictures.total:,} pictures but {labels.source} has "
        f"{len(labels.values):,} labels; check that they belong together and are whole"
    )


def unlabelled(array: NamedArray, data: Data, likely_side: int | None = None) -> Pictures:
    """Return the pictures in `array`, whether or not it holds their labels too."""
    squares, others = _views(array, data)
    likely = [
        [v for v in views if v.pictures.images is None or max(_sides(v)) == likely_side]
        for views in (squares, others)
    ]
    if not (views := likely[0] or likely[1] or squares or others):
        raise _no_pictures(array, data)
    if (view := _smoothest(views)).has_labels and view.labels is None:
        raise _which_column(array)
    return view.pictures


def bare_images(array: NamedArray, data: Data) -> Array | None:
    """Return the array as pictures, if it holds those and nothing else."""
    for views in _views(array, data):
        if bare := [view for view in views if not view.has_labels]:
            return _smoothest(bare).pictures.images
    return None


def pictures_from_array(images: Array, data: Data) -> Pictures:
    """Return a caller's array as pictures. Its first axis counts them."""
    array = NamedArray("images", "", images, columns=())
    is_numbers = images.size and images.dtype.kind in "biuf"
    is_one_image = images.ndim == 2 and images.shape[1] < 64 and not is_square(images.shape[1])
    for views in _views(array, data) if is_numbers and (data.shape or not is_one_image) else ():
        if bare := [view for view in views if not view.has_labels]:
            return _smoothest(bare).pictures
    raise UserError(
        "images must be numbers of shape (N, height, width), with or without 3 colours, or "
        f"(N, pixels), not {images.dtype} of shape {images.shape}; for one image, pass [image]"
    )


def _views(array: NamedArray, data: Data) -> Iterator[list[_View]]:
    """Yield the ways to see the array as squares, and then, if asked, as pictures of any shape."""
    values, is_table = array.values, array.columns is not None
    for squares in True, False:
        views = [_View(Pictures(None, array, "picture files"))] if array.pictures else []
        if values.ndim == 2:
            views += _row_views(array, values, "a picture in each row", squares, data)
        if values.ndim == 2 and not is_table:
            views += _row_views(array, values.T, "a picture in each column", squares, data)
        for arrangement, axes in _AXES.items():
            if len(axes) == values.ndim and not (is_table and axes[0]):
                stack = values.transpose(axes)
                stack = stack[..., 0] if stack.shape[3:] == (1,) else stack
                short, long = sorted(stack.shape[1:3])
                fits = short == long if squares else short < long <= 2 * _MOST_OBLONG * short
                if fits and stack.shape[3:] in ((), (3,)):
                    views.append(_View(Pictures(stack, array, arrangement)))
        yield views


def _row_views(
    array: NamedArray, rows: Array, arrangement: str, squares: bool, data: Data
) -> Iterator[_View]:
    def view(pixels: Array, how: str = "", labels: Array | None = None) -> Iterator[_View]:
        if (images := _unflattened(pixels, squares, data)) is not None:
            yield _View(Pictures(images, array, arrangement + how), bool(how), labels)

    def with_labels(rows: Array, column: int | str | None) -> Iterator[_View]:
        last = rows.shape[1] - 1
        if any(view(rows[:, 1:])):
            place = (
                _found_place(array, rows) if column is None else _given_place(array, last, column)
            )
            if place is None:
                yield from view(rows[:, 1:], ", with a label column")
            elif place in (0, last):
                how = ", label last" if place else ", label first"
                yield from view(rows[:, :-1] if place else rows[:, 1:], how, rows[:, place])
            else:
                how = f", label in column {place}"
                yield from view(np.delete(rows, place, axis=1), how, rows[:, place])
            return
        side = math.isqrt(last + 1)
        for pixels in [math.prod(data.shape)] if data.shape else [side**2, (side - 1) ** 2]:
            if pixels < last and is_one_hot(first := rows[:, :-pixels]):
                yield from view(rows[:, -pixels:], ", one-hot labels first", first)
            elif is_one_hot(rows[:, pixels:]):
                yield from view(rows[:, :pixels], ", one-hot labels last", rows[:, pixels:])

    yield from view(rows)
    column = data.label_column
    after_ids = column - 1 if isinstance(column, int) and column > 0 else column
    tables = list(with_labels(rows, after_ids if array.ids and not array.columns else column))
    is_numbered = len(rows) > 1 and (np.diff(rows[:, 0].astype(float)) == 1).all()
    if is_numbered and not (tables or array.columns):  # with no heading to say so
        tables = list(with_labels(rows[:, 1:], after_ids))
    yield from tables[:1]


def _unflattened(rows: Array, squares: bool, data: Data) -> Array | None:
    """Return the rows as pictures. With `squares`, their pixels must number a square."""
    count, pixels = rows.shape
    if data.shape:
        return rows.reshape(count, *data.shape) if pixels == math.prod(data.shape) else None
    if squares != is_square(pixels) or not MIN_SIDE**2 <= pixels <= 3 * MAX_SIDE**2:
        return None
    steps, side = _steps_by_distance(rows), math.isqrt(pixels)
    width = _width(steps)
    if squares:
        is_oblong = width and width % side and steps[width] < _CLEARLY_LESS * steps[side]
        return rows.reshape(count, -1, width if is_oblong and not pixels % width else side)
    if not width or pixels % width:
        return None
    if pixels == 3 * width**2:  # one colour after another, as in CIFAR
        return rows.reshape(count, 3, width, width).transpose(0, 2, 3, 1)
    if 3 * pixels == width**2:
        return rows.reshape(count, width // 3, width // 3, 3)
    return rows.reshape(count, -1, width)


def _steps_by_distance(rows: Array) -> dict[int, float]:
    """Return how much a row's values differ on average, at each distance that may be a width."""
    some = np.nan_to_num(np.array(rows[:: 1 + rows.size // _SAMPLE_PIXELS], np.float32, order="C"))
    pixels = rows.shape[1]
    least, most = math.isqrt(pixels // _MOST_OBLONG), math.isqrt(pixels * _MOST_OBLONG)
    distances = range(max(MIN_SIDE, least) - 1, most + 2)
    return {n: float(np.abs(some[:, n:] - some[:, :-n]).mean()) for n in distances}


def _width(steps: dict[int, float]) -> int:
    """A pixel is like the one below it, which is one width further on. Return 0 if none shows."""
    dips = [n for n in list(steps)[1:-1] if steps[n] < min(steps[n - 1], steps[n + 1])]
    width = min(dips, key=steps.__getitem__, default=0)
    return width if width and steps[width] < _CLEARLY_LESS * max(steps.values()) else 0


def _given_place(array: NamedArray, last: int, column: int | str) -> int:
    places: dict[int | str, int] = {n: n for n in range(last + 1)}
    places |= {"first": 0, "last": last, -1: last}
    places |= {name.lower(): n for n, name in enumerate(array.columns or ())}
    place = places.get(column.lower() if isinstance(column, str) else column)
    if place is None:
        raise NeedsSetting(f"data.label_column is {column!r}, and {array} has no such column")
    return place


def _found_place(array: NamedArray, rows: Array) -> int | None:
    named = [n for n, name in enumerate(array.columns or ()) if is_label_heading(name)]
    likely = named or [n for n in (0, rows.shape[1] - 1) if _varies_like_labels(rows[:, n])]
    if not named:  # where the background is not blank, a corner varies too, but up to high values
        likely = [n for n in likely if np.quantile(rows[:, n], 0.9) < 100] or likely
    return likely[0] if len(likely) == 1 else None


def _varies_like_labels(column: Array) -> bool:
    """Labels are whole numbers from near 0, and none is dominant. A corner is mostly ground."""
    values, counts = np.unique(column[column == np.round(column)], return_counts=True)
    if counts.sum() < 0.6 * len(column) or counts.max() > 0.8 * len(column):
        return False
    return bool(np.median(values) < max(32, len(values)))


def _smoothest(views: list[_View]) -> _View:
    """Where two shapes fit, as with 784 pictures, only one has neighbouring pixels alike."""
    stacks = [view.pictures.images for view in views if view.pictures.images is not None]
    roughness = list(map(_roughness, stacks)) if len(stacks) > 1 else [0.0]
    best, *others = np.argsort(roughness).tolist()
    _, source, arrangement = views[best].pictures
    if others and roughness[best] > _CLEARLY_LESS * roughness[others[0]]:
        raise UserError(
            f"{source} could hold {arrangement} or {views[others[0]].pictures.arrangement}; "
            "save it with one picture more or fewer"
        )
    if stacks:
        check_side(str(source), *_sides(views[best]))
    return views[best]


def _sides(view: _View) -> tuple[int, ...]:
    return np.shape(view.pictures.images)[1:3]  # type: ignore[arg-type]


def _roughness(images: Array) -> float:
    some = np.nan_to_num(images[:: 1 + len(images) // 1000].astype(np.float64))
    return float(sum(np.abs(np.diff(some, axis=axis)).mean() for axis in (1, 2)))


def _no_pictures(array: NamedArray, data: Data) -> UserError:
    values = array.values
    what = f"{array} is {'x'.join(map(str, values.shape))}"
    if values.ndim > 2:
        return UserError(
            f"{what}; a stack of pictures is {', or '.join(_AXES)}, with 1 or 3 channels"
        )
    if data.shape:
        return NeedsSetting(
            f"{what}, and data.shape asks for {math.prod(data.shape)} pixels in each"
        )
    length = values.shape[1]
    if MIN_SIDE**2 <= length <= MAX_SIDE**2 and (width := _width(_steps_by_distance(values))):
        return UserError(
            f"{what}: its pictures are {width} wide, and a row's {length} values are "
            f"{length % width} more than whole lines of those; add or remove columns"
        )
    return NeedsSetting(
        f"{what}, and its values show no picture's width; if they are pixels, set data.shape to "
        "[height, width]"
    )


def _which_column(array: NamedArray) -> UserError:
    return NeedsSetting(
        f"cannot tell which column of {array} holds the labels; "
        "set data.label_column to first, last or its name"
    )
