"""Every picture is brought to the form of the training digits, alone and by any front door."""

import json

import numpy as np
import pytest
import scipy.ndimage
from PIL import Image

from pipeline import api
from pipeline.base.preparation import Preparation
from pipeline.base.workspace import Workspace
from pipeline.datasets.loading import load_dataset
from pipeline.datasets.pairing.shapes import pictures_from_array
from pipeline.datasets.preparing.sets import Target, for_predicting
from pipeline.photos.masks import box_of, fitted
from pipeline.settings.schema import Data, Model, Settings, Train
from pipeline.stages.everything import run_stages
from tests.project import ROOT, the_error
from tests.writers import LAYOUTS, class_folders, hugging_face, png, put

SCANS = ROOT / "tests/fixtures/scans"
MNIST = Preparation(28, digit_sizes=(20, 20))


def prepared(images, preparation=MNIST, **settings):
    data, target = Data(**settings), Target(preparation, range(10))
    return for_predicting(pictures_from_array(np.asarray(images), data), target, data, []).images


def filling_the_frame(images):
    crops = [fitted(image[box_of(image > 0)], 28) for image in images]
    gaps = [28 - np.array(crop.shape) for crop in crops]
    return np.array(
        [np.pad(c, np.c_[g // 2, g - g // 2]) for c, g in zip(crops, gaps, strict=True)]
    )


def run(folder, path, **settings):
    train = Train(epochs=3, batch_size=16, momentum=0.9, learning_rate=0.05)
    chosen = Settings(data=Data(str(path), **settings), model=Model(hidden=(48,)), train=train)
    run_stages(chosen, workspace := Workspace(folder, folder / "data", folder))
    return workspace


def scores(command, path, model, *more):
    return json.loads(command("evaluate", path, "--model", model, "--json", *more).out)


def on_grainy_paper(x):
    noise = np.random.default_rng(0).normal(0, 3, x.shape)
    return np.rint(215 - x * 0.7 + noise).astype(np.uint8)


EXACT = {
    "plain": lambda x: x,
    "dark ink": lambda x: 255 - x,
    "0..1": lambda x: x / 255,
    "256ths": lambda x: x / 256,
    "-1..1, dark ink": lambda x: 1 - x / 127.5,
}
NEAR = {
    "grey paper": lambda x: np.rint(200 - x * (170 / 255)),
    "dark paper": lambda x: np.rint(110 - x * 0.4),
    "grainy paper": on_grainy_paper,
    "pencil": lambda x: 255 - x // 4,
    "chalk": lambda x: 60 + x // 2,
    "faint": lambda x: x // 4,
    "0..16": lambda x: np.rint(x / 255 * 16),
    "-0.5..0.5": lambda x: x / 255 - 0.5,
}


@pytest.mark.parametrize("kind", EXACT | NEAR)
def test_ink_of_any_shade_and_range_becomes_mnists(mnist, kind):
    images = mnist.images[:300]
    result = prepared((EXACT | NEAR)[kind](images))
    assert np.abs(result - images.astype(int)).max() <= (0 if kind in EXACT else 32)
    assert np.mean(result[images == 0] == 0) > 0.98
    assert np.array_equal(prepared(result), result)


def test_a_pictures_result_does_not_depend_on_its_batch(mnist):
    kinds, rng = list((EXACT | NEAR).values()), np.random.default_rng(0)
    images = [*mnist.images[:100], *filling_the_frame(mnist.images[:30])]
    batch = np.array([rng.choice(kinds)(image) for image in images], np.float64)
    before = batch.copy()
    assert np.array_equal(prepared(batch), [prepared([image])[0] for image in batch])
    assert np.array_equal(batch, before)


def test_noisy_shifted_and_turned_digits_are_left_as_they_are(mnist):
    images, rng = mnist.images[:200], np.random.default_rng(0)
    for changed in (
        (images + rng.normal(0, 40, images.shape)).clip(0, 255).astype(np.uint8),
        np.where(rng.random(images.shape) < 0.02, np.uint8(255), images),
        scipy.ndimage.shift(images, (0, -3, 3), order=0),
        scipy.ndimage.rotate(images, 10, (1, 2), reshape=False, order=1),
    ):
        assert np.array_equal(prepared(changed), changed)


def test_ink_that_is_taken_as_it_is_stays_so(tmp_path, mnist):
    images, labels = mnist.take(slice(100))
    np.savez(tmp_path / "d.npz", x=255 - images, y=labels)
    preparation = load_dataset(Data(str(tmp_path), ink="as_is")).preparation
    assert np.array_equal(prepared(255 - images, preparation), 255 - images)
    assert load_dataset(Data(str(tmp_path), ink="low"))[1] == load_dataset(Data(str(tmp_path)))[1]


@pytest.mark.parametrize("frame", [lambda x: x, filling_the_frame])
def test_the_weights_keep_no_trace_of_the_file_format(tmp_path, mnist, frame):
    digits = mnist.take(np.argsort(mnist.labels[:80], kind="stable"))
    digits, weights = digits._replace(images=frame(digits.images)), set()
    for name in "mat_bpnetwork", "picture_folders", "npy_dark_ink", "parquet_numbered_shards":
        (raw := tmp_path / name).mkdir()
        LAYOUTS[name](raw, digits, digits)
        weights.add(run(tmp_path / "run", raw).network.read_bytes())
    settings = {"model.hidden": [48], "augment.angles": [], "data.validation_fraction": 0}
    settings |= {f"train.{key}": value for key, value in vars(Train()).items()}
    settings |= {"train.epochs": 3, "train.batch_size": 16, "train.momentum": 0.9}
    network = api.train(*digits, settings=settings | {"train.learning_rate": 0.05})
    api.save(network, tmp_path / "api.safetensors")
    assert weights == {(tmp_path / "api.safetensors").read_bytes()}


def test_a_network_trained_on_another_framing_gets_it_at_every_door(
    command, tmp_path, mnist, mnist_test, capsys
):
    (x, y), (test_x, test_y) = mnist.take(slice(1000)), mnist_test.take(slice(100))
    class_folders(tmp_path / "d/train", 255 - filling_the_frame(x), y)
    class_folders(tmp_path / "d/test", 255 - filling_the_frame(test_x), test_y)
    class_folders(tmp_path / "own/test", 255 - filling_the_frame(test_x), test_y)
    workspace = run(tmp_path / "run", tmp_path / "d", own=str(tmp_path / "own"))
    capsys.readouterr()
    errors = json.loads((workspace.metrics / "scores.json").read_text())["errors"]
    assert errors < 20
    test, own = (np.load(workspace.converted / f"{p}_images.npy") for p in ("test", "own_test"))
    assert np.array_equal(own, test)

    model = workspace.network.with_suffix(".txt")
    network = api.load(model)
    assert scores(command, "d/test", model)["errors"] == errors
    records = json.loads(command("predict", "d/test", "--model", model, "--json").out)
    assert sum(f"/{record['digit']}/" not in record["file"] for record in records) == errors
    read = [api.read_picture(record["file"], network=network) for record in records]
    assert api.predict(network, read).tolist() == [record["digit"] for record in records]

    # Digits in any other form are redrawn to fill the frame.
    assert api.evaluate(network, test_x, test_y)["errors"] <= errors + 8
    pages = np.pad(255 - test_x.repeat(4, 1).repeat(4, 2), [(0, 0), (9, 30), (60, 5)], "edge")
    class_folders(tmp_path / "pages", pages, test_y)
    assert scores(command, "pages", model)["errors"] <= errors + 8


def test_digits_that_fill_the_frame_are_redrawn_for_an_mnist_network(model, mnist_test):
    network, (x, y) = api.load(model), mnist_test.take(slice(200))
    assert api.evaluate(network, filling_the_frame(x), y)["accuracy"] > 0.92
    as_they_are = api.evaluate(network, filling_the_frame(x), y, {"data.framing": "as_is"})
    assert as_they_are["accuracy"] < 0.8


def test_test_pictures_follow_training_photos_whatever_their_own_size(tmp_path, mnist):
    for n, (image, label) in enumerate(zip(*mnist.take(slice(30)), strict=True)):
        large = 255 - image.repeat(4, 0).repeat(4, 1)
        put(tmp_path / f"train/{label}/{n}.png", png(np.pad(large, n, "edge")))
        put(tmp_path / f"test/{label}/{n}.png", png(large))
    parts, preparation, _ = load_dataset(Data(str(tmp_path)))
    assert preparation == MNIST
    assert np.abs(parts["test"].images - parts["train"].images.astype(int)).mean() < 3


def test_class_names_that_are_not_digits_stay_with_the_network(command, tmp_path, mnist, capsys):
    x, y = mnist.take(np.flatnonzero(mnist.labels[:600] < 2))
    hugging_face(tmp_path / "a/train.parquet", x, y, ["ring", "stick"])
    hugging_face(tmp_path / "b/test.parquet", x, 1 - y, ["stick", "ring"])
    hugging_face(tmp_path / "c/test.parquet", x, y, ["ring", "rod"])
    model = run(tmp_path / "run", tmp_path / "a").network
    capsys.readouterr()
    assert scores(command, "b", model)["accuracy"] > 0.97
    assert "lacks (rod)" in the_error(command("evaluate", "c", "--model", model).err)
    assert scores(command, "c", model, "-S", "data.labels=as_is")["accuracy"] > 0.97
    put(tmp_path / "0.png", png(x[y == 0][0]))
    assert command("predict", "0.png", "--model", model).out.startswith("0.png: ring (")


def test_two_one_hot_columns_are_scored_once_they_are_named(command, model, mnist_test):
    x, y = mnist_test.take(np.flatnonzero(np.isin(mnist_test.labels[:500], (4, 9))))
    np.savez("d.npz", x=x, y=np.c_[y == 4, y == 9])
    assert "set data.classes" in the_error(command("evaluate", "d.npz", "--model", model).err)
    found = scores(command, "d.npz", model, "-S", "data.classes=[4, 9]")
    assert found["errors"] == api.evaluate(api.load(model), x, y)["errors"] < 10


def test_real_scans_are_read(command, model):
    found = scores(command, SCANS, model)
    assert found["samples"] == 40
    assert found["accuracy"] >= 0.75
    assert all(mistake["digit"] is not None for mistake in found["mistakes"])


def test_real_scans_read_the_same_on_cream_paper_as_jpeg(command, model, tmp_path):
    for path in SCANS.glob("*/*.png"):
        tinted = np.asarray(Image.open(path).convert("RGB")) * [0.8, 0.75, 0.6] + 30
        (folder := tmp_path / "cream" / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(tinted.astype(np.uint8)).save(folder / f"{path.stem}.jpg")
    assert (
        abs(scores(command, "cream", model)["errors"] - scores(command, SCANS, model)["errors"])
        <= 2
    )
