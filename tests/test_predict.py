"""`digits predict` and `digits evaluate`. tests/test_photos.py has the hard photos."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from pipeline import api
from tests.project import ROOT, the_error
from tests.systems import link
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


def test_a_few_sideways_digits_are_asked_about(command, model, some):
    np.savez("d.npz", x=some.images[:8].transpose(0, 2, 1), y=some.labels[:8])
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
    assert len(scores.pop("mistakes")) == scores["errors"]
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
    wrong = {r["file"]: r["digit"] for r in records if f"/{r['digit']}/" not in r["file"]}
    assert {mistake["picture"]: mistake["digit"] for mistake in scores["mistakes"]} == wrong
    shown = command("evaluate", "photos", "--model", model).out
    assert "photos/3/blank.png: labelled 3, no digit found\n" in shown


def test_evaluate_names_a_wrong_row(command, model, tmp_path, some):
    table = np.c_[[5, *some.labels[1:]], rows(some.images)]
    put(tmp_path / "d.csv", csv_text(table, ["label", *pixel_names(some.images)]))
    shown = command("evaluate", "d.csv", "--model", model).out
    assert shown.startswith("d.csv, line 2: labelled 5, read as 7\n")


@pytest.mark.parametrize(
    ("parts", "count"),
    [("train val", 20), ("train val test", 30), ("val test", 30), ("train", 40), ("val", 20)],
)
def test_evaluate_scores_one_held_out_part(command, model, tmp_path, some, parts, count):
    for part in parts.split():
        x, y = some.take(slice({"train": 40, "val": 20, "test": 30}[part]))
        put(tmp_path / f"d/{part}.csv", csv_text(np.c_[y, rows(x)]))
    assert json.loads(command("evaluate", "d", "--model", model, "--json").out)["samples"] == count


@pytest.mark.parametrize("count", [783, 784, 785])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_table_that_is_nearly_square(command, model, mnist_test, count, labelled):
    x, y = mnist_test.take(slice(count))
    table = np.c_[y, rows(x)] if labelled else rows(x)
    for values in table, table.T:
        np.save("t.npy", values)
        records = json.loads(command("predict", "t.npy", "--model", model, "--json").out)
        assert [r["digit"] for r in records] == api.predict(api.load(model), x).tolist()


def submitted(command, model, *arguments):
    assert command("predict", *arguments, "--model", model, "--submission", "out.csv").status == 0
    with open("out.csv") as file:
        return [tuple(row) for row in csv.reader(file)][1:]


@pytest.mark.parametrize(
    ("heading", "ids", "expected"),
    [
        ("id", range(40), range(40)),
        ("ImageId", [f"0{90 - n}f" for n in range(40)], None),
        (None, range(700, 300, -10), None),
        ("", range(40), range(1, 41)),  # pandas' index, which is not the user's
    ],
)
def test_a_submission_keeps_the_tables_ids(command, model, tmp_path, some, heading, ids, expected):
    header = None if heading is None else [heading, *pixel_names(some.images)]
    put(tmp_path / "t.csv", csv_text(np.c_[np.array(ids, str), rows(some.images)], header))
    digits = api.predict(api.load(model), some.images)
    wanted = [(str(n), str(digit)) for n, digit in zip(expected or ids, digits, strict=True)]
    assert submitted(command, model, "t.csv") == wanted


@pytest.mark.parametrize(("name", "id"), [("v2_img_{}.png", "{}"), ("{0}x{0}.png", "{0}x{0}.png")])
def test_a_submission_keeps_the_files_numbers(command, model, tmp_path, some, name, id):
    for n, image in enumerate(some.images[:12], 3):
        put(tmp_path / "k" / name.format(n), png(image))
    digits = api.predict(api.load(model), some.images[:12])
    assert submitted(command, model, "k") == [
        (id.format(n), str(d)) for n, d in enumerate(digits, 3)
    ]


def test_a_submission_is_for_one_set(command, model, some):
    np.savez("d.npz", x_train=some.images, x_test=some.images[:7])
    done = command("predict", "d.npz", "--model", model, "--submission", "out.csv")
    assert "-S data.test_images=" in the_error(done.err)
    assert len(submitted(command, model, "d.npz", "-S", "data.test_images=x_test")) == 7


@pytest.mark.parametrize(
    "arguments",
    [
        "predict k --submission k/1.png",
        "predict k --submission link",
        "predict k --submission m.txt",
        "predict k --submission k/../m.safetensors",
        "predict k --submission k",
        "predict k --save-inputs k",
        "onnx -o m.txt",
        "onnx -o m.safetensors",
    ],
)
def test_no_output_replaces_an_input_or_the_weights(command, model, tmp_path, some, arguments):
    put(tmp_path / "k/1.png", png(some.images[0]))
    put(tmp_path / "k/2-1-seen.png", png(some.images[1]))
    put(tmp_path / "k/0.png", png(some.images[2]))
    put(tmp_path / "m.txt", "the same weights as text")
    shutil.copy(model, "m.safetensors")
    if "link" in arguments:
        link(tmp_path / "link", "k/1.png")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    done = command(*arguments.split(), "--model", "m.safetensors")
    assert re.search("would overwrite|is a folder", the_error(done.err))
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.slow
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
    assert "Left out 1 of 41: no digit found in 3/blank.png" in project.app()


@pytest.mark.slow
def test_the_default_recipe_reads_real_pictures(command, samples, mnist):
    api.save(api.train(*mnist, quiet=True), "default.safetensors")
    arguments = "--model", "default.safetensors", "--json"
    committed = json.loads((ROOT / "metrics/scores.json").read_text())
    on_mnist = json.loads(command("evaluate", ROOT / "data/raw/mnist", *arguments).out)
    assert on_mnist["errors"] == committed["errors"]
    assert json.loads(command("evaluate", samples / "pictures", *arguments).out)["accuracy"] >= 0.93
