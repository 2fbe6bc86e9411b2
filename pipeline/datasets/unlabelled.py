"""The pictures in a data file whose labels, if it has any, are not wanted."""

from collections.abc import Iterator

from pipeline.base.arrays import Pixels
from pipeline.base.errors import UserError
from pipeline.datasets.layouts import NoLabels, pictures_alone, read_layout
from pipeline.datasets.names import Array, Named
from pipeline.datasets.pairing import could_be_pictures
from pipeline.datasets.pixels import as_pixels, orientation_question
from pipeline.datasets.reading import read_arrays
from pipeline.settings.schema import Data


def load_pictures(data: Data, likely_side: int) -> Iterator[tuple[Named, Pixels]]:
    """Each array of pictures in the file."""
    arrays = list(filter(could_be_pictures, read_arrays(data)[0]))
    if not arrays:
        raise UserError(f"{data.path} holds no pictures")
    for array in arrays:
        images = as_pixels(_squares(array, data, likely_side), array, data, lambda _: None)
        if question := orientation_question(images, array, data):
            raise UserError(f"{question}, as in -S data.orientation=transposed")
        yield array, images


def _squares(array: Named, data: Data, likely_side: int) -> Array:
    pixel_counts = array.values.shape if array.columns is None else array.values.shape[1:]
    if likely_side**2 in pixel_counts:
        return pictures_alone(array)
    try:
        return read_layout(array, None, data.label_column)[0].images
    except NoLabels:
        return pictures_alone(array)
