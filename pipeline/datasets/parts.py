"""The three sets that the settings describe, with the user's own pictures among the training."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.datasets.loading import Draw, Say, load_dataset
from pipeline.datasets.sources import find_sources
from pipeline.datasets.splitting import split
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Data


def load_parts(
    data: Data, say: Say = lambda _: None, draw: Draw = lambda _: "the data"
) -> dict[str, Digits]:
    parts = split(*load_dataset(data, say, draw), data)
    if data.own and _holds_data(Path(data.own)):
        own = _load_own(data.own, parts["train"], say, draw)
        say(f"Added {len(own.labels):,} from {data.own} to training, {data.own_repeats} times each")
        parts["train"] = _mixed(parts["train"], own, data)
    return parts


def _holds_data(path: Path) -> bool:
    with ExitStack() as archives:
        return any(source.plain_name.suffix != ".md" for source in find_sources(path, archives))


def _load_own(path: str, train: Digits, say: Say, draw: Draw) -> Digits:
    from pipeline.datasets.pictures import at_size  # late, because Pillow is seldom needed

    side = train.images.shape[1]
    try:
        own, _ = load_dataset(Data(path, labels="as_is"), say, draw, photo_side=side)
    except UserError as error:
        raise UserError(f"in data.own: {str(error).replace('data.path', 'data.own')}") from error
    if own.labels.max() > train.labels.max():
        raise UserError(f"data.own has the label {own.labels.max()}, which data.path lacks")
    return Digits(at_size(own.images, side), own.labels)


def _mixed(train: Digits, own: Digits, data: Data) -> Digits:
    """Spread evenly and in a random order, for the recipes that do not shuffle."""
    count = len(own.labels) * data.own_repeats
    added = own.take(Stream(data.split_seed, "own").permutation(count) % len(own.labels))
    places = np.arange(count) * len(train.labels) // count
    return Digits(
        np.insert(train.images, places, added.images, axis=0),
        np.insert(train.labels, places, added.labels),
    )
