import hashlib

import numpy as np
import pytest
import scipy.io
import scipy.ndimage
from PIL import Image

from pipeline.base.digits import Digits, load_digits
from pipeline.base.workspace import Workspace
from pipeline.datasets.formats import text
from pipeline.settings.schema import Data, Model, Settings, Train
from pipeline.stages.convert import convert
from pipeline.stages.everything import run_stages
from tests.project import ROOT
from tests.writers import LAYOUTS, csv_text, idx, load, put, rows, same


def random_digits(mnist, rng, side, classes):
    """Sorted by label, because some layouts keep no other order."""
    found = [np.flatnonzero(mnist.labels[:3000] == label) for label in range(classes)]
    chosen = np.concatenate([rng.choice(places, rng.integers(5, 12)) for places in found])
    images, labels = mnist.take(chosen)
    return Digits(scipy.ndimage.zoom(images, (1, side / 28, side / 28), order=0), labels)


@pytest.mark.parametrize(("seed", "side", "classes"), [(0, 28, 10), (1, 16, 10), (2, 11, 4)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_npy_files(tmp_path, mnist, layout, seed, side, classes):
    rng = np.random.default_rng([seed, *layout.encode()])
    parts = {part: random_digits(mnist, rng, side, classes) for part in ("train", "test")}
    (tmp_path / "raw").mkdir()
    LAYOUTS[layout](tmp_path / "raw", *parts.values())
    convert(Data(str(tmp_path / "raw")), Workspace(tmp_path, tmp_path))
    for part, digits in parts.items():
        for name, array in digits._asdict().items():
            np.save(tmp_path / "expected.npy", np.ascontiguousarray(array))
            actual = (tmp_path / f"converted/{part}_{name}.npy").read_bytes()
            assert actual == (tmp_path / "expected.npy").read_bytes()


def test_the_shipped_digits_are_the_published_ones(mnist, mnist_test):
    train, test = load(ROOT / "data/raw/mnist")
    assert [hashlib.md5(idx(array.astype("u1"))).hexdigest() for array in (*train, *test)] == [
        "6bbc9ace898e44ae57da46a324031adb",
        "a25bea736e30d166cdddb491f175f624",
        "2646ac647ad5339dbf082846283269ea",
        "27ae3e4e09519cfbb04c329615203637",
    ]


@pytest.mark.parametrize(
    ("name", "first", "count"),
    [
        ("bpnetwork", "7210414959", 10_000),
        ("book", "50419", 100),
        ("kaggle_sample.csv", "8726312666", 27),
        ("kaggle_1x1.csv.zip", "7210414959", 10_000),
        ("idx_dotted", "7210414959", 10_000),
        ("struct_digits.mat", "6197033829", 10_000),
        ("usps_all.mat", "6547363101", 9298),
        ("transposed_ten_is_zero.mat", "5778291355", 3000),
        ("one_hot_zero_last.mat", "", 7291),
    ],
)
def test_real_files(samples, mnist_test, name, first, count):
    (images, labels), _ = load(samples / "datasets" / name)
    assert "".join(map(str, labels)).startswith(first)
    assert len(labels) == count
    if first == "7210414959":
        assert np.array_equal(images, mnist_test.images)
    middle = images.shape[1] // 2
    assert images[labels == 0, middle, middle].mean() < 50  # a 0 is hollow
    one = images[labels == 1].mean(axis=0)
    assert one[:, len(one) // 2].sum() > 1.5 * one[len(one) // 2].sum()  # a 1 stands upright


@pytest.mark.parametrize(
    ("count", "arrange"),
    [
        (784, rows),
        (784, lambda x: rows(x).T),
        (28, lambda x: x),
        (28, lambda x: x.transpose(1, 2, 0)),
    ],
)
def test_shapes_that_fit_two_ways(tmp_path, mnist, count, arrange):
    digits = mnist.take(slice(count))
    scipy.io.savemat(tmp_path / "d.mat", {"X": arrange(digits.images), "y": digits.labels})
    assert same(load(tmp_path / "d.mat")[0], digits)


def test_the_label_column_is_found_beside_corners_that_are_not_blank(tmp_path):
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (500, 8, 8)), rng.integers(0, 10, 500)
    for table in (np.c_[labels, rows(images)], np.c_[rows(images), labels]):
        put(tmp_path / "d.csv", csv_text(table))
        assert same(load(tmp_path / "d.csv")[0], (images, labels))


def test_pixel_ranges(tmp_path, mnist):
    images, labels = mnist.take(slice(40))
    overshot = np.select([images == 0, images == 255], [-0.13, 1.13], images / 255)
    for values, settings in [(overshot, {}), (images * 257.0, {"pixel_range": (0, 65535)})]:
        np.savez(tmp_path / "d.npz", x=values, y=labels)
        assert same(load(tmp_path / "d.npz", **settings)[0], (images, labels))
    np.savez(tmp_path / "d.npz", x=np.rint(images / 255 * 16), y=labels)
    assert np.abs(load(tmp_path / "d.npz")[0].images - images.astype(int)).max() <= 8


def test_settings_name_files_variables_and_the_label_column(tmp_path, mnist):
    a, b = mnist.take(slice(30)), mnist.take(slice(30, 60))
    np.savez(tmp_path / "d.npz", p=a.images, q=a.labels, r=b.images, s=b.labels)
    names = {"train_images": "r", "train_labels": "s", "test_images": "d.npz:p", "test_labels": "q"}
    assert all(map(same, load(tmp_path / "d.npz", **names), (b, a)))

    table = np.insert(rows(a.images), 3, a.labels, axis=1)
    put(tmp_path / "one.csv", csv_text(table, [f"c{n}" for n in range(785)]))
    put(tmp_path / "broken.csv", "")
    for column in (3, "C3"):
        assert same(load(tmp_path, train_images="one.csv", label_column=column)[0], a)


def test_kaggles_unlabelled_test_file_is_left_out_aloud(tmp_path, mnist, capsys):
    images, labels = mnist.take(slice(30))
    put(tmp_path / "train.csv", csv_text(np.c_[labels, rows(images)]))
    put(tmp_path / "test.csv", csv_text(rows(images)))
    put(
        tmp_path / "sample_submission.csv",
        csv_text([[n, 0] for n in range(30)], ["ImageId", "Label"]),
    )
    train, test = load(tmp_path)
    assert same(train, (images, labels))
    assert test is None
    convert(Data(str(tmp_path)), Workspace(tmp_path / ".out", tmp_path / ".out"))
    assert "test.csv has no labels" in capsys.readouterr().out


def test_a_table_that_turns_to_decimals_in_a_later_block(tmp_path, mnist, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 10_000)
    images, labels = mnist.take(slice(60))
    table = np.c_[labels, rows(images)]
    nudged = table[30:] + np.r_[0, [0.25] * 784]
    put(tmp_path / "d.csv", csv_text(table[:30]) + csv_text(nudged))
    assert same(load(tmp_path / "d.csv")[0], (images, labels))


def test_convert_reports_what_it_read_and_draws_it(tmp_path, mnist, capsys):
    (x, y), test = mnist.take(slice(100)), mnist.take(slice(97, 120))
    np.savez(tmp_path / "d.npz", x_train=x, y_train=y, x_test=test[0], y_test=test[1], extra=[1, 2])
    workspace = Workspace(tmp_path, tmp_path)
    convert(Data(str(tmp_path / "d.npz")), workspace)
    said = " ".join(capsys.readouterr().out.split())
    assert "100 training pictures of 28x28 from d.npz:x_train" in said
    assert f"train 100 {' '.join(map(str, np.bincount(y)))}" in said
    assert "3 test images also occur in the training data" in said
    assert "Not used: d.npz:extra" in said
    sheet = np.asarray(Image.open(workspace.examples))
    assert np.array_equal(sheet[5 * 58 :, 54:][:56:2, :56:2], x[y == 5][0])


def test_other_sizes_and_classes_work_through_to_export(tmp_path, capsys):
    rng = np.random.default_rng(0)
    labels = rng.permutation(520) % 26
    images = (rng.random((26, 7, 7)) < 0.3)[labels] * rng.integers(150, 256, (520, 7, 7))
    np.savez(tmp_path / "d.npz", images=images, labels=labels)
    workspace = Workspace(tmp_path, tmp_path, tmp_path)
    data, train = Data(str(tmp_path / "d.npz"), orientation="upright"), Train(epochs=5)
    run_stages(Settings(data=data, model=Model(hidden=(30,)), train=train), workspace)
    assert (tmp_path / "models/network.txt").read_text().startswith("49\n30\n26\n")
    assert len(load_digits(workspace.converted, "test").labels) == 78
    assert "all   100.00%" in capsys.readouterr().out
