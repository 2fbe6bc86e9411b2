"""`digits predict` and `digits evaluate`. tests/test_photos.py has the hard photos."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from pipeline import api
from tests.project import ROOT, the_error
from tests.writers import csv_text, pixel_names, png, put, rows

BLANK = png(np.full((90, 120), 230, np.uint8))


def enlarged(image, side):
    """Dark on light, and off centre."""
    ink = np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR))
    return png(255 - np.pad(ink, ((5, 40), (70, 10))))


@pytest.fixture
def some(mnist_test):
    return mnist_test.take(slice(40))


@pytest.fixture
def photos(tmp_path, some):
    for n, (image, label) in enumerate(zip(*some, strict=True)):
        put(tmp_path / f"photos/{label}/{n}.PNG", enlarged(image, 100 + n))
    return tmp_path / "photos"


def test_a_folder_with_either_weight_file(command, model, photos):
    api.save(api.load(model), "network.txt")
    done = command("predict", "photos", "--model", model, "--json", "--save-inputs", "seen")
    records = json.loads(done.out)
    assert done.status == 0
    assert [list(record) for record in records] == [["file", "digit", "confidence"]] * 40
    assert sum(r["file"].startswith(f"photos/{r['digit']}/") for r in records) >= 37

    seen = np.asarray(Image.open(next(photos.parent.glob("seen/1-*"))))
    assert np.array_equal(seen, api.read_picture(records[0]["file"]))
    confidence = api.scores(api.load(model), [seen]).max()
    assert records[0]["confidence"] == pytest.approx(confidence, abs=1e-4)
    first = command("predict", "photos", "--model", "network.txt").out.splitlines()[0]
    assert first == "{file}: {digit} ({confidence:.0%})".format(**records[0])


def test_as_is_only_inverts_dark_ink(command, model, tmp_path, some):
    off_centre = np.roll(some.images[0], 3, axis=1)
    put(tmp_path / "7/a.png", png(255 - off_centre))
    assert command("predict", "7", "--model", model, "--as-is", "--save-inputs", ".").status == 0
    assert np.array_equal(Image.open("1-a-seen.png"), off_centre)


def test_bad_files_do_not_stop_the_rest(command, model, tmp_path, some):
    good = png(some.images[0])
    files = {
        "cut.png": good[:80],
        "empty.jpg": b"",
        "a.heic": b"x",
        "blank.png": BLANK,
        "7.png": good,
    }
    for name, content in files.items():
        put(tmp_path / name, content)
    done = command("predict", "missing.png", *files, "--model", model)
    assert done.status == 1
    assert done.out.startswith("blank.png: no digit found\n7.png: 7 (")
    errors = done.err.splitlines()
    assert len(errors) == 4
    for name, error in zip(["missing.png", *files], errors, strict=False):
        assert error.startswith("error: ")
        assert name in error
    blank = json.loads(command("predict", "blank.png", "--model", model, "--json").out)
    assert blank == [{"file": "blank.png", "digit": None, "confidence": None}]


@pytest.mark.parametrize("name", ["test.csv", "train.csv", "noted.csv", "x.npy"])
def test_a_table_and_its_submission(command, model, tmp_path, some, name):
    x, y = some
    put(tmp_path / "test.csv", csv_text(rows(x), pixel_names(x)))
    put(tmp_path / "train.csv", csv_text(np.column_stack([y, rows(x)])))
    noted = [[*row, "checked"] for row in rows(x).tolist()]
    put(tmp_path / "noted.csv", csv_text(np.array(noted), [*pixel_names(x), "notes"]))
    np.save("x.npy", x / 255)
    assert command("predict", name, "--model", model, "--submission", "out.csv").status == 0
    expected = [f"{n},{label}" for n, label in enumerate(api.predict(api.load(model), x), 1)]
    assert (tmp_path / "out.csv").read_text().splitlines() == ["ImageId,Label", *expected]

    before = (tmp_path / name).read_bytes()
    assert "overwrite" in command("predict", name, "--model", model, "--submission", name).err
    assert (tmp_path / name).read_bytes() == before


def test_digits_of_another_size_are_redrawn(command, model, some):
    np.savez("d.npz", x=np.pad(some.images, ((0, 0), (9, 3), (0, 12))), y=some.labels)
    assert json.loads(command("evaluate", "d.npz", "--model", model, "--json").out)["errors"] <= 3


def test_sideways_digits_are_asked_about(command, model, some):
    np.savez("d.npz", x=some.images.transpose(0, 2, 1), y=some.labels)
    for name in ("predict", "evaluate"):
        assert "data.orientation" in the_error(command(name, "d.npz", "--model", model).err)
    turned = "d.npz", "--model", model, "--json", "-S", "data.orientation=transposed"
    assert json.loads(command("evaluate", *turned).out)["accuracy"] > 0.9
    assert json.loads(command("predict", *turned).out)[0]["digit"] == 7


@pytest.mark.parametrize("name", ["predict", "evaluate"])
@pytest.mark.parametrize(("content", "message"), [(None, "dvc repro"), (b"784\n9\n1", "weight")])
def test_a_missing_or_damaged_model(command, tmp_path, photos, name, content, message):
    if content:
        put(tmp_path / "models/network.safetensors", content)
    done = command(name, photos)
    assert done.status == 1
    assert message in the_error(done.err)


def test_evaluate_agrees_with_the_pipeline(finished_project):
    output = finished_project.digits("evaluate", "data/raw/mnist", "--json")
    scores = json.loads(output.splitlines()[-1])
    assert scores.pop("per_digit") == finished_project.json("metrics/per_digit.json")
    assert scores.items() <= finished_project.json("metrics/scores.json").items()


def test_evaluate_agrees_with_predict_and_counts_a_blank_as_wrong(command, model, photos):
    for digit in range(10):
        put(photos / f"{digit}/blank.png", BLANK)
    records = json.loads(command("predict", "photos", "--model", model, "--json").out)
    right = sum(r["file"].startswith(f"photos/{r['digit']}/") for r in records)
    done = command("evaluate", "photos", "--model", model, "--json")
    scores = json.loads(done.out)
    assert (scores["samples"], scores["errors"]) == (50, 50 - right)
    assert list(scores["per_digit"]) == list("0123456789")
    assert "0/blank.png" in done.err


def test_own_pictures_join_the_training_data_alone(project, photos, some):
    def converted(name):
        return np.load(project.path / f"data/converted/{name}.npy")

    before = {
        name: converted(name) for name in ("train_labels", "validation_images", "test_images")
    }
    shutil.copytree(photos, project.path / "data/own", dirs_exist_ok=True)
    assert project.repro() == ["convert", "augment", "train", "evaluate", "export"]
    added = np.bincount(converted("train_labels")) - np.bincount(before.pop("train_labels"))
    assert added.tolist() == (10 * np.bincount(some.labels, minlength=10)).tolist()
    assert all(np.array_equal(converted(name), values) for name, values in before.items())
    copies = (converted("train_images") == api.read_picture(photos / "7/0.PNG")).all(axis=(1, 2))
    assert converted("train_labels")[copies].tolist() == [7] * 10

    put(project.path / "data/own/3/blank.png", BLANK)
    assert "data.own: no digit found in 3/blank.png" in the_error(project.app(fails=True))


@pytest.mark.slow
def test_the_default_recipe_reads_real_pictures(command, samples, mnist):
    api.save(api.train(*mnist), "default.safetensors")
    arguments = "--model", "default.safetensors", "--json"
    committed = json.loads((ROOT / "metrics/scores.json").read_text())
    on_mnist = json.loads(command("evaluate", ROOT / "data/raw/mnist", *arguments).out)
    assert on_mnist["errors"] == committed["errors"]
    assert json.loads(command("evaluate", samples / "pictures", *arguments).out)["accuracy"] >= 0.93
