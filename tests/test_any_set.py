"""Sets that are stored in other ways, or hold other things than digits, work with no setting."""

import io
import json
import os
import struct
import tarfile
import zipfile

import h5py
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
import scipy.io
from PIL import Image

from pipeline import api
from pipeline.base.digits import Digits
from pipeline.datasets.loading import load_dataset
from pipeline.datasets.preparing import likeness
from pipeline.datasets.preparing.pixels import with_ink_high
from pipeline.datasets.splitting import split
from pipeline.settings.schema import Data
from tests.project import the_error
from tests.test_preparation import run, scores
from tests.writers import class_folders, csv_text, load, pixel_names, png, put, rows, same


@pytest.fixture
def digits(mnist):
    """Sorted by label, because folders keep no other order."""
    return mnist.take(np.argsort(mnist.labels[:200], kind="stable"))


def cropped(image):
    return image[image.any(axis=1)][:, image.any(axis=0)]


def filling(images, width, height):
    return np.array([Image.fromarray(cropped(image)).resize((width, height)) for image in images])


def stripes(count=20, classes=12):
    """Pictures that are no digits: each class has its own level line."""
    labels = np.arange(count * classes) % classes
    images = np.random.default_rng(0).integers(0, 8, (len(labels), 16, 16), np.uint8)
    images[np.arange(len(labels)), labels + 2, 2:-2] = 255
    return images, labels


def test_the_stored_means_are_mnists(mnist):
    means = likeness.class_means(mnist, np.arange(10), 1000)
    assert np.array_equal(likeness._mnist()[:10], rows(means))


MEANINGS = {
    "as they are": lambda y: y,
    "one too high": lambda y: y + 1,
    "10 for 0": lambda y: np.where(y, y, 10),
    "zero last": lambda y: np.eye(10)[(y - 1) % 10],
}


@pytest.mark.parametrize("meaning", MEANINGS)
@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_the_digits_answer_at_every_door(command, model, digits, capsys, meaning, axes):
    x, y = digits.images.transpose(axes), MEANINGS[meaning](digits.labels)
    np.savez("d.npz", x_train=x, y_train=y, x_test=x[::30], y_test=y[::30])
    assert all(map(same, load("d.npz"), (digits, digits.take(slice(None, None, 30)))))

    network = api.load(model)
    expected = api.evaluate(network, *digits)
    assert capsys.readouterr().err == ""
    assert api.evaluate(network, x, y) == expected
    changes = (meaning != "as they are") + (axes[1] == 2)
    assert len(capsys.readouterr().err.splitlines()) == changes
    assert np.array_equal(api.predict(network, x), api.predict(network, digits.images))
    np.savez("e.npz", x=x, y=y)
    assert scores(command, "e.npz", model)["errors"] == expected["errors"]
    settings = {"model.hidden": [5], "train.epochs": 1}
    trained = [api.train(*pair, settings=settings).weights[0] for pair in ((x, y), digits)]
    assert np.array_equal(*trained)


def test_a_setting_overrides_the_digits(tmp_path, digits):
    stored = Digits(digits.images.swapaxes(1, 2), digits.labels + 1)
    np.savez(tmp_path / "d.npz", x=stored.images, y=stored.labels)
    assert same(load(tmp_path, labels="as_is", orientation="upright")[0], stored)


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_are_left_alone(tmp_path, digits, seed):
    rng, y = np.random.default_rng(seed), digits.labels
    for labels in rng.permutation(y), rng.permutation(10)[y], (y + 1) % 10:
        np.savez(tmp_path / "d.npz", x=digits.images, y=labels)
        assert same(load(tmp_path)[0], (digits.images, labels))
        assert "taken as they are" in " ".join(load_dataset(Data(str(tmp_path))).notes)


def test_two_wide_classes_on_their_side_are_turned(command, model, mnist_test):
    x, y = mnist_test.take(np.flatnonzero(np.isin(mnist_test.labels[:1000], (2, 3))))
    scipy.io.savemat(
        "d.mat", {f"test{n}": rows(filling(x[y == n], 16, 16).swapaxes(1, 2)) for n in (2, 3)}
    )
    assert scores(command, "d.mat", model)["accuracy"] > 0.85


def test_other_pictures_get_no_empty_class_and_keep_their_labels(command, tmp_path, capsys):
    x, y = stripes()
    np.savez("d.npz", x=x, y=y + 1)
    workspace = run(tmp_path / "run", "d.npz")
    assert "are not the digits 0 to 9" in capsys.readouterr().out
    network, model = api.load(workspace.network), workspace.network
    assert network.sizes[-1] == 12
    assert np.array_equal(api.predict(network, x), y + 1)
    assert api.evaluate(network, x[y == 3], y[y == 3] + 1)["class_4"] == 1
    records = json.loads(command("predict", "d.npz", "--model", model, "--json").out)
    assert [record["digit"] for record in records] == (y + 1).tolist()
    command("onnx", "--model", model, "-o", "n.onnx")
    assert np.array_equal(onnxruntime.InferenceSession("n.onnx").run(None, {"images": x})[0], y + 1)


COLOUR = {
    "channels last": lambda x: x,
    "channels first": lambda x: x.transpose(0, 3, 1, 2),
    "SVHN": lambda x: x.transpose(1, 2, 3, 0),
    "CIFAR": lambda x: rows(x.transpose(0, 3, 1, 2)),
    "flat, from 0 to 1": lambda x: rows(x) / 255,
}


@pytest.mark.parametrize("layout", COLOUR)
def test_colour_becomes_pillows_grey(tmp_path, digits, layout):
    tints = np.random.default_rng(0).uniform(0.5, 1, (200, 1, 1, 3))
    x = (digits.images[..., np.newaxis] * tints).astype(np.uint8)
    scipy.io.savemat(tmp_path / "d.mat", {"X": COLOUR[layout](x), "y": digits.labels})
    grey = [Image.fromarray(image).convert("L") for image in x]
    assert same(load(tmp_path)[0], (grey, digits.labels))


OBLONG = {
    "stack": lambda x, y: {"x": x, "y": y},
    "stack, counted last": lambda x, y: {"x": x.transpose(1, 2, 0), "y": y},
    "rows": lambda x, y: {"x": rows(x), "y": y},
    "columns, each by columns": lambda x, y: {"x": rows(x.swapaxes(1, 2)).T, "y": y},
    "table": lambda x, y: {"table": np.c_[y, rows(x)]},
}


@pytest.mark.parametrize("layout", OBLONG)
@pytest.mark.parametrize(("height", "width"), [(20, 16), (32, 18)])  # the second is 24 squared
def test_oblong_pictures_are_padded(tmp_path, digits, layout, height, width):
    x, y = (
        np.pad(filling(digits.images, width - 2, height - 2), [(0, 0), (1, 1), (1, 1)]),
        digits.labels,
    )
    np.savez(tmp_path / "d.npz", **OBLONG[layout](x, y))
    padded = np.pad(x, [(0, 0), (0, 0), ((height - width) // 2,) * 2])
    assert same(load(tmp_path)[0], (padded, y))


def test_bold_crops_are_not_taken_for_dark_ink(tmp_path, digits):
    x = np.uint8(255) * (filling(digits.images, 16, 16) > 40)
    x[0], x[0, 6:10, 6:10] = 255, 0
    np.savez(tmp_path / "d.npz", x=x, y=digits.labels)
    assert with_ink_high(x, "auto")[1] > 0
    assert same(load(tmp_path)[0], (x, digits.labels))


def test_a_shape_that_does_not_show_is_asked_for(tmp_path):
    x, y = np.random.default_rng(0).integers(0, 256, (50, 6, 10)), np.arange(50) % 2
    np.savez(tmp_path / "d.npz", x=rows(x), y=y)
    with pytest.raises(api.UserError, match="set data.shape"):
        load(tmp_path)
    found, _ = load(tmp_path, shape=(6, 10), ink="as_is")
    assert np.array_equal(found.images[:, 2:8], x)


def test_cells_of_many_sizes_are_fitted(command, model, digits):
    cells, labels = np.empty((2, 200, 1), object)
    for n, (image, label) in enumerate(zip(*digits, strict=True)):
        cells[n, 0], labels[n, 0] = cropped(image) / 255, str(label)
    scipy.io.savemat("d.mat", {"Data": cells, "labels": labels})
    found = scores(command, "d.mat", model)
    assert found["samples"] == 200
    assert found["accuracy"] > 0.85


def test_slices_of_neighbours_are_left_out_and_one_bad_crop_stops_nothing(
    command, model, tmp_path, mnist
):
    strips, gap = (
        [image[:, image.any(axis=0)] for image in mnist.images[:62]],
        np.zeros((28, 2), "u1"),
    )
    crops = [
        np.c_[a[:, -6:], gap, b, gap, c[:, :6]]
        for a, b, c in zip(strips, strips[1:], strips[2:], strict=False)
    ]
    crops[0] = np.c_[gap, strips[0], gap, gap, strips[1], gap]
    for n, crop in enumerate(crops):
        put(
            tmp_path / f"d/{mnist.labels[n + 1]}/{n}.png", png(255 - crop.repeat(2, 0).repeat(2, 1))
        )
    assert "Left out 1 of 60: several digits in 0/0.png" in load_dataset(Data("d")).notes
    assert scores(command, "d", model)["accuracy"] > 0.88


def test_pixels_half_a_level_up(tmp_path, digits):
    x = np.pad(255 * (digits.images > 127), [(0, 0), (14, 14), (14, 14)])
    np.savez(tmp_path / "d.npz", x=x + 0.5, y=digits.labels)
    assert same(load(tmp_path)[0], (x, digits.labels))


def listing(folder, x, lines, header):
    for n, image in enumerate(x):
        put(folder / f"img/{n}.png", png(image))
    put(folder / "list.csv", csv_text(lines, header, end="\r"))


def in_hdf5(folder, x, names, as_enum):
    with h5py.File(folder / "d.h5", "w") as file:
        file["images"], file["notes"] = x, h5py.Empty("f")
        codes = {name: 40 - n for n, name in enumerate(sorted(set(names)))}
        kind = h5py.enum_dtype(codes, "i1") if as_enum else h5py.string_dtype()
        file.create_dataset("labels", data=[codes[n] if as_enum else n for n in names], dtype=kind)


def in_files(pattern):
    return lambda f, x, y: [
        put(f / pattern.format(n + 100, y[n]), png(x[n])) for n in range(len(y))
    ]


NAMED = {
    "folders": lambda f, x, y: class_folders(f, x, y),
    "names that end in it": in_files("{}_{}.png"),
    "names that start with it": in_files("{1}.{0}.png"),
    "names that say so": in_files("id_{}_label_{}_v2.png"),
    "CSV": lambda f, x, y: put(
        f / "d.csv", csv_text(np.c_[y, rows(x)], ["Label", *pixel_names(x)])
    ),
    "untidy CSV": lambda f, x, y: put(f / "d.csv", csv_text(np.c_[rows(x), y], None, "; ", "\n\n")),
    "labels apart": lambda f, x, y: (
        np.save(f / "x.npy", x),
        put(f / "y.csv", "\n".join(["label", *y])),
    ),
    "Parquet": lambda f, x, y: (
        pl.DataFrame(rows(x), pixel_names(x), orient="row")
        .with_columns(pl.Series("class", y))
        .write_parquet(f / "d.parquet")
    ),
    "HDF5 text": lambda f, x, y: in_hdf5(f, x, y, False),
    "HDF5 enum": lambda f, x, y: in_hdf5(f, x, y, True),
    "a list with writers": lambda f, x, y: listing(
        f,
        x,
        [[f"img/{n}.png", y[n], n % 5] for n in range(len(y))],
        ["file", "character", "writer"],
    ),
    "a list by id": lambda f, x, y: listing(f, x, list(enumerate(y)), ["id", "label"]),
}


@pytest.mark.parametrize("layout", NAMED)
@pytest.mark.parametrize("names", ["ABCDEFGHIJ", "0123456789", "01234567ab"])
def test_labels_may_be_words(tmp_path, digits, layout, names):
    NAMED[layout](tmp_path, digits.images, [names[label] for label in digits.labels])
    assert same(load(tmp_path)[0], digits)
    classes = load_dataset(Data(str(tmp_path))).preparation.classes
    assert classes == (() if names.isdecimal() else tuple(names))


def test_the_names_appear_in_every_output(command, tmp_path, mnist, make_run):
    (x, y), names = mnist.take(slice(500)), np.array([*"ABCDEFGH", "<b>", "=J"])
    np.savez("d.npz", x=x, y=names[y])
    for seed in 0, 1:
        folder = make_run(tmp_path / f"r{seed}", seed, data=tmp_path / "d.npz")
    metrics = {p.stem: json.loads(p.read_text()) for p in (folder / "metrics").rglob("*.json")}
    assert list(metrics["per_digit"]) == sorted(names)
    assert [key for key in metrics["scores"] if "_" in key][-10:] == [
        f"class_{n}" for n in sorted(names)
    ]
    assert (
        {row["actual"] for row in metrics["confusion"]}
        == {row["digit"] for row in metrics["errors"]}
        == set(names)
    )
    assert "\n  <b> " in command("show", "r1").out
    assert list(json.loads(command("compare", "r0", "r1", "--json").out)["digits"]) == sorted(names)
    command("report", "r1")
    page = (folder / "report.html").read_text()
    assert "<th>&lt;b&gt;" in page
    assert "<b>" not in page

    model = folder / "models/network.txt"
    predicted = api.predict(api.load(model), x)
    assert np.mean(predicted == names[y]) > 0.6
    assert scores(command, "d.npz", model)["errors"] == np.sum(predicted != names[y])
    command("predict", "d.npz", "--model", model, "--submission", "out.csv")
    written = [line.split(",")[1] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert written == [name.replace("=", "'=") for name in predicted]
    command("onnx", "--model", model, "-o", "n.onnx")
    assert json.loads(onnx.load("n.onnx").metadata_props[0].value) == sorted(names)


def test_held_out_pictures_get_one_answer_at_every_door(command, tmp_path, mnist, capsys):
    x, y = mnist.take(slice(1000))
    small = np.pad(x[:, ::2, ::2], [(0, 0), (7, 7), (7, 7)])
    # There is a class of small zeros, and some stray large digits.
    x = np.r_[x, small[y == 0][:40], filling(x[:30], 28, 28)]
    np.savez("d.npz", x=x, y=(y := np.r_[y, [10] * 40, y[:30]]))
    workspace = run(tmp_path / "run", "d.npz", test_fraction=0.5)
    capsys.readouterr()
    recorded = json.loads((workspace.metrics / "scores.json").read_text())
    assert recorded["digit_10"] > 0.8
    held = split(Digits(x, y), True, Data(test_fraction=0.5))["test"]
    np.savez("held.npz", x=x[held], y=y[held])
    network = api.load(workspace.network)
    assert recorded["errors"] == scores(command, "held.npz", workspace.network)["errors"]
    assert recorded["errors"] == np.sum(api.predict(network, x[held]) != y[held])


def test_a_blank_row_is_scored_alike(command, tmp_path, digits, capsys):
    x, y = digits
    np.savez("d.npz", x_train=x, y_train=y, x_test=x * 0, y_test=y)
    workspace = run(tmp_path / "run", "d.npz")
    capsys.readouterr()
    recorded = json.loads((workspace.metrics / "scores.json").read_text())
    assert recorded["errors"] == scores(command, "d.npz", workspace.network)["errors"] < 200


def test_every_row_of_a_list_finds_its_part(tmp_path, digits):
    def lines(*parts):
        return [[f"img/{n}.png", label, parts[n % 4]] for n, label in enumerate(digits.labels)]

    listing(tmp_path, digits.images, lines("dev", "eval", "train", "train"), ["file", "y", "split"])
    assert [len(part.labels) for part in load(tmp_path)] == [150, 50]
    listing(tmp_path, digits.images, lines("spare", "test", "train", "train"), None)
    with pytest.raises(api.UserError, match="line 1: the part is spare, and not"):
        load(tmp_path)


def test_a_list_with_two_columns_that_could_be_labels(tmp_path, digits):
    lines = [[f"img/{n}.png", n % 5, label] for n, label in enumerate(digits.labels)]
    listing(tmp_path, digits.images, lines, ["file", "hand", "what"])
    with pytest.raises(api.UserError, match="set data.label_column"):
        load(tmp_path)
    assert same(load(tmp_path, label_column="what")[0], digits)


def test_an_archive_gives_what_its_folder_gives(tmp_path, digits):
    class_folders(tmp_path / "set", *digits)
    os.link(tmp_path / "set/0/0.png", tmp_path / "first.png")
    with tarfile.open(tmp_path / "d.tar", "w") as archive:
        archive.add(tmp_path / "first.png", ".first")  # so that the picture itself is a link
        archive.add(tmp_path / "set/9/199.png", "set/0/1.png")  # an older version
        archive.add(tmp_path / "set", "set")
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        for file in (tmp_path / "set").rglob("*.png"):
            archive.writestr("\\".join(file.parts[-3:]), file.read_bytes())
    for name in "d.tar", "d.zip":
        assert same(load(tmp_path / name)[0], digits)


@pytest.mark.parametrize("name", ["test.pkl", "holdout.npy", "eval.tfrecord", "d.h5:test"])
def test_training_pictures_are_not_scored_beside_a_possible_test_set(
    command, model, tmp_path, digits, name
):
    (tmp_path / "d").mkdir()
    with h5py.File("d/train.h5" if ":" not in name else "d/d.h5", "w") as file:
        file["train/images"], file["train/labels"] = digits
        if ":" in name:
            file["test"] = h5py.ExternalLink("held.h5", "/")
        else:
            put(tmp_path / "d" / name, b"\x93NUMPY" if "npy" in name else b"\x80")
    put(tmp_path / "d/test.py", "print()")
    assert f"{name} may be the test set" in the_error(
        command("evaluate", "d", "--model", model).err
    )


def test_unknown_classes_in_arff_are_predicted(command, model, tmp_path, digits):
    head = [f"@attribute {name} numeric" for name in [*pixel_names(digits.images), "class"]]
    table = csv_text(np.c_[rows(digits.images), ["?"] * 200])
    put(tmp_path / "d.arff", "\n".join(["@relation d", *head, "@data", table]))
    records = json.loads(command("predict", "d.arff", "--model", model, "--json").out)
    assert [r["digit"] for r in records] == api.predict(api.load(model), digits.images).tolist()
    assert "has no labels" in the_error(command("evaluate", "d.arff", "--model", model).err)


def matlab_object(name):
    """A variable of the opaque class, 17, as MATLAB saves a categorical array."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    scipy.io.savemat(inner := io.BytesIO(), {"m": np.uint32([[0xDD000000, 2, 1, 1, 1, 1]])})
    texts = b"".join(element(1, text) for text in (name, b"MCOS", b"categorical"))
    return element(14, element(6, struct.pack("<II", 17, 0)) + texts + inner.getvalue()[128:])


@pytest.mark.filterwarnings("error")
def test_matlabs_categorical_labels_are_named_as_the_cause(tmp_path, digits):
    scipy.io.savemat(file := io.BytesIO(), {"XTrain": rows(digits.images)})
    put(tmp_path / "d.mat", file.getvalue() + matlab_object(b"YTrain") + matlab_object(b"YTest"))
    with pytest.raises(api.UserError, match="has no labels, and .*categorical.*cellstr"):
        load(tmp_path)
