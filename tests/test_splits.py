"""Which digits go to which part, and which label goes with which picture."""

import zlib
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from pipeline import api
from pipeline.base.digits import Digits, load_digits
from pipeline.base.errors import UserError
from pipeline.base.workspace import Workspace
from pipeline.datasets.loading import load_dataset
from pipeline.datasets.splitting import first_copies
from pipeline.settings.schema import Data
from pipeline.stages.convert import convert
from tests.writers import (
    class_folders,
    csv_text,
    hugging_face,
    load,
    load_parts,
    pixel_names,
    put,
    rows,
    same,
    split_digits,
)


def pictures(digits):
    return [image.tobytes() for image in digits.images]


def save(path, digits, **more):
    np.savez(path, x=digits.images, y=digits.labels, **more)
    return str(path)


def test_splits_are_stratified_seeded_and_disjoint(mnist):
    digits = mnist.take(slice(2000))
    parts = split_digits(digits, None, Data(validation_fraction=0.1, test_fraction=0.2))
    place = {picture: n for n, picture in enumerate(pictures(digits))}
    places = {name: [place[p] for p in pictures(part)] for name, part in parts.items()}
    assert sorted(sum(places.values(), [])) == list(range(2000))
    assert list(map(len, places.values())) == [1440, 160, 400]
    assert np.abs(np.bincount(parts["test"].labels) - 0.2 * np.bincount(digits.labels)).max() <= 1
    assert places["train"] == sorted(places["train"])
    assert same(split_digits(digits, None, Data(test_fraction=0.2))["test"], parts["test"])
    assert not same(
        split_digits(digits, None, Data(test_fraction=0.2, split_seed=1))["test"], parts["test"]
    )


def test_the_split_of_mnist_is_the_first_releases(mnist, mnist_test):
    parts = split_digits(mnist, mnist_test, Data(validation_fraction=0.05))
    assert parts["train"].sha256().startswith("43706289053828a8")


@pytest.mark.parametrize("side", [5, 28])
def test_copies_are_found_exactly(side):
    """The pictures differ by one bit, in any place."""
    rng = np.random.default_rng(0)
    images = np.zeros((3000, side * side), np.uint8)
    images[np.arange(3000)[:, None], rng.integers(0, side * side, (3000, 2))] = 128
    images, seen = images.reshape(-1, side, side), {}
    expected = [seen.setdefault(image.tobytes(), n) for n, image in enumerate(images)]
    assert first_copies(images[:1000], images[:0], images[1000:]).tolist() == expected


def test_copies_stay_on_one_side_of_every_split(mnist):
    digits = mnist.take(np.random.default_rng(0).integers(0, 400, 1500))
    parts = split_digits(digits, None, Data(validation_fraction=0.2))
    train, validation, test = (set(pictures(part)) for part in parts.values())
    assert not (train & validation or train & test or validation & test)
    assert sum((Counter(pictures(part)) for part in parts.values()), Counter()) == Counter(
        pictures(digits)
    )
    assert len(test) == round(0.15 * len(set(pictures(digits))))


def reference_subset(labels, count, seed):
    """Seats are given out by Sainte-Laguë's method, after one for each class."""
    key = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(b"subset"), 0))
    draws = np.random.PCG64(key).random_raw(len(labels)).tolist()
    waiting = {label: [] for label in sorted(set(labels))}
    for place in sorted(range(len(labels)), key=lambda n: draws[n] >> len(labels).bit_length()):
        waiting[labels[place]].append(place)
    taken = dict.fromkeys(waiting, 1)
    for _ in range(count - len(taken)):
        taken[min(taken, key=lambda c: Fraction(2 * taken[c] + 1, len(waiting[c])))] += 1
    return sorted(place for label, places in waiting.items() for place in places[: taken[label]])


@pytest.mark.parametrize("seed", [0, 3])
def test_train_samples_are_nested_and_in_proportion(mnist, seed):
    digits, settings = mnist.take(slice(1000)), {"validation_fraction": 0.1, "split_seed": seed}
    whole, smaller = split_digits(digits, None, Data(**settings)), set()
    train = whole["train"]
    for count in 10, 11, 57, 300, len(train.labels):
        parts = split_digits(digits, None, Data(train_samples=count, **settings))
        assert same(
            parts["train"], train.take(reference_subset(train.labels.tolist(), count, seed))
        )
        assert all(same(parts[name], whole[name]) for name in ("validation", "test"))
        fair = np.bincount(train.labels) * count / len(train.labels)
        assert np.abs(np.bincount(parts["train"].labels) - fair).max() < 1
        assert smaller < (smaller := set(pictures(parts["train"])))
    for count in 9, len(train.labels) + 1:
        with pytest.raises(UserError, match="from 10, one for each class, to 765"):
            split_digits(digits, None, Data(train_samples=count, **settings))


def test_train_samples_give_the_same_weights_through_dvc_and_python(project, mnist, tmp_path):
    project.edit("params.yaml", "train_samples: null", "train_samples: 200")
    project.repro("train")
    assert len(np.load(project.path / "data/converted/train_labels.npy")) == 200
    settings = {"model.hidden": [40], "data.train_samples": 200}
    api.save(api.train(*mnist.take(slice(600)), settings=settings), tmp_path / "n.safetensors")
    expected = (project.path / "models/network.safetensors").read_bytes()
    assert (tmp_path / "n.safetensors").read_bytes() == expected


def write_tables(folder, digits, heading, image_ids, label_ids, order):
    header = heading is not None and [heading, *pixel_names(digits.images)]
    put(folder / "x.csv", csv_text(np.c_[image_ids, rows(digits.images)], header))
    labels = np.c_[label_ids, digits.labels][order]
    put(folder / "labels.csv", csv_text(labels, header and [heading, "label"]))


@pytest.mark.parametrize("heading", ["id", "Image_ID", "index", None])
def test_tables_are_joined_on_their_ids(tmp_path, mnist, heading):
    digits, rng = mnist.take(slice(60)), np.random.default_rng(0)
    ids = rng.permutation(5000)[:60]
    write_tables(
        tmp_path, digits, heading, np.char.mod("%05d", ids), ids * 1.0, rng.permutation(60)
    )
    assert same(load(tmp_path)[0], digits)


@pytest.mark.parametrize(
    ("heading", "label_ids", "cause"),
    [
        ("id", np.arange(60) + 1, "x.csv, line 2: labels.csv has no label for the id 0"),
        ("", np.arange(60), "number their rows in different orders"),
    ],
)
def test_ids_that_do_not_settle_the_order(tmp_path, mnist, heading, label_ids, cause):
    digits, backwards = mnist.take(slice(60)), slice(None, None, -1)
    write_tables(tmp_path, digits, heading, np.arange(60), label_ids, backwards)
    with pytest.raises(UserError, match=cause):
        load(tmp_path)


def test_an_id_that_comes_twice(tmp_path, mnist):
    ids = np.r_[0, np.arange(59)]
    write_tables(tmp_path, mnist.take(slice(60)), "id", ids, ids, slice(None, None, -1))
    with pytest.raises(UserError, match="line 2: the id 0 comes again"):
        load(tmp_path)


def test_pandas_numberings_that_are_unrelated_leave_the_order_alone(tmp_path, mnist):
    digits = mnist.take(slice(60))
    write_tables(tmp_path, digits, "", np.arange(60) + 500, np.arange(60), slice(None))
    assert same(load(tmp_path)[0], digits)


def test_a_test_split_labelled_minus_one_is_left_out(tmp_path, mnist):
    x, y = mnist.take(slice(60))
    hugging_face(tmp_path / "train-00000-of-00001.parquet", x, y)
    hugging_face(tmp_path / "test-00000-of-00001.parquet", x[:20], np.full(20, -1))
    parts, _, notes = load_dataset(Data(str(tmp_path)))
    assert len(parts["train"].labels) + len(parts["test"].labels) == 60
    assert any("has no labels, so it cannot be the test set" in note for note in notes)


def test_variables_for_only_some_classes(tmp_path, mnist):
    x, y = mnist.take(slice(200))
    np.savez(tmp_path / "d.npz", train8=rows(x[y == 8]), train3=rows(x[y == 3]))
    assert same(
        load(tmp_path)[0], Digits(x, y).take(np.r_[*(np.flatnonzero(y == n) for n in (3, 8))])
    )


@pytest.fixture
def main(tmp_path, mnist):
    return save(tmp_path / "main.npz", mnist.take(slice(300)))


@pytest.mark.parametrize("train_folder", [None, ".", "train", "ana"])
def test_an_own_test_set_is_saved_apart(tmp_path, main, mnist_test, train_folder):
    own, test = mnist_test.take(slice(30)), mnist_test.take(slice(25, 60))
    class_folders(tmp_path / "own/test", *test)
    if train_folder:
        class_folders(tmp_path / "own" / train_folder, *own)
    workspace = Workspace(tmp_path, tmp_path)
    convert(Data(main, str(tmp_path / "own"), own_repeats=2), workspace)
    train, saved = (load_digits(workspace.converted, part) for part in ("train", "own_test"))
    assert dict(zip(pictures(saved), saved.labels, strict=True)) == dict(
        zip(pictures(test), test.labels, strict=True)
    )
    added = Counter(pictures(train)) - Counter(pictures(load_parts(Data(main))["train"]))
    assert added == (dict.fromkeys(pictures(own)[:25], 2) if train_folder else {})


def test_without_own_data_the_own_test_set_is_empty(tmp_path, main):
    convert(Data(main), workspace := Workspace(tmp_path, tmp_path))
    images, labels = load_digits(workspace.converted, "own_test")
    assert (images.shape, labels.shape, labels.dtype) == ((0, 28, 28), (0,), np.int64)


def test_own_data_leaks_into_no_held_out_part(tmp_path, main, mnist):
    x, y = mnist.take(slice(20))
    own = save(tmp_path / "own.npz", mnist.take(slice(350)), x_test=x, y_test=y)
    plain = load_parts(Data(main, validation_fraction=0.2))
    parts = load_parts(Data(main, own, validation_fraction=0.2))
    assert all(same(parts[name], plain[name]) for name in ("validation", "test"))
    held_out = {p for name in ("validation", "test", "own_test") for p in pictures(parts[name])}
    assert set(pictures(parts["train"])) == set(pictures(mnist.take(slice(350)))) - held_out


def test_own_tables_follow_the_data_settings_and_own_pictures_their_folders(tmp_path, mnist):
    def stored(digits):
        return Digits(digits.images.swapaxes(1, 2), digits.labels + 1)

    main = save(tmp_path / "main.npz", stored(mnist.take(slice(300))))
    class_folders(tmp_path / "own", *mnist.take(slice(300, 320)))
    save(tmp_path / "own/more.npz", stored(mnist.take(slice(320, 350))))
    data = Data(main, str(tmp_path / "own"), labels="minus_one", orientation="transposed")
    parts, truth = load_parts(data), mnist.take(slice(350))
    found = {p: n for d in parts.values() for p, n in zip(pictures(d), d.labels, strict=True)}
    assert found == dict(zip(pictures(truth), truth.labels, strict=True))

    np.savez(tmp_path / "own/more.npz", x=truth.images, y=truth.labels + 1)
    with pytest.raises(UserError, match=r"data\.own: .* unlike the training pictures; transpose"):
        load_parts(data)
