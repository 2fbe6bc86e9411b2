import shutil

import numpy as np
import pytest
from PIL import Image

from pipeline import api
from pipeline.commands import collection
from tests.photographing import page_of
from tests.project import ROOT, the_error
from tests.transcripts import KNOWN_SHEET
from tests.writers import put


@pytest.fixture
def own(tmp_path):
    """With as much of a project as `collect` needs."""
    shutil.copy(ROOT / "params.yaml", tmp_path)
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    return tmp_path / "data/own"


def sheet(start=0, rows=range(10), count=4):
    """Real scans: four of each digit, by one writer."""
    grey = np.asarray(Image.open(KNOWN_SHEET).convert("L"))[:, 104 * start :][:, : 104 * count]
    return Image.fromarray(np.vstack([np.split(grey, 10)[row] for row in rows]))


def filed(own):
    return {path.relative_to(own): path.read_bytes() for path in own.rglob("*.png")}


def test_a_sheet_is_filed_by_row_with_a_share_for_testing(command, own, tmp_path):
    sheet().save("sheet.png")
    done = command("collect", "sheet.png")
    assert done.status == 0 and "30 for training and 10 in test/" in done.out
    assert [len(list(own.glob(f"{digit}/*"))) for digit in range(10)] == [3] * 10
    assert sum(api.read(own / path)["text"] == path.parent.name for path in filed(own)) >= 39
    [shown] = (tmp_path / "data/collected").iterdir()
    assert shown.name in done.out


def test_nothing_is_added_twice_or_replaced(command, own):
    sheet().save("sheet.png")
    command("collect", "sheet.png")
    first = filed(own)
    other = sheet().rotate(2, Image.Resampling.BICUBIC, fillcolor=255).resize((540, 1350))
    other.point(lambda grey: grey * 0.8).save("again.jpg")
    for name in "sheet.png", "again.jpg":
        assert "Added 0" in command("collect", name).out
        assert filed(own) == first
    sheet(start=4).save("sheet.png")
    assert "Added 40" in command("collect", "sheet.png").out
    assert filed(own).items() > first.items()


def again(picture, angle):
    return picture.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


@pytest.mark.parametrize("angle", [0, 3])
def test_an_interrupted_or_extended_sheet_is_finished(command, own, angle):
    sheet(count=2).save("start.png")
    again(sheet(), angle).save("all.png")
    put(own / "4", b"in the way, as a full disk would be")
    assert command("collect", "start.png").status == 1
    (own / "4").unlink()
    assert "Added 12 " in command("collect", "start.png").out
    assert "Added 20 " in (said := command("collect", "all.png").out)
    assert "20 had been added" in said
    assert len(list(own.glob("test/*/*"))) == 10


def test_a_second_photo_of_a_few_digits_is_recognised(command, own):
    sheet(rows=[3]).save("one.png")
    again(sheet(rows=[3]), 9).save("two.jpg")
    assert "Added 4 " in command("collect", "one.png", "--text", "3333").out
    assert "Added 0 " in command("collect", "two.jpg", "--text", "3333").out


def test_even_an_unrecognised_photo_puts_no_digit_into_both_parts(command, own, monkeypatch):
    monkeypatch.setattr(collection, "_twins", lambda *_: [])
    sheet(rows=[3], count=3).save("one.png")
    again(sheet(rows=[3], count=3), 4).save("two.png")
    for name in ("one.png", "two.png"):
        command("collect", name, "--text", "333")
    shapes = collection._shapes([np.asarray(Image.open(own / p)) for p in sorted(filed(own))], ())
    nearest = np.argsort(-shapes[:, 0] @ shapes[:, 0].T)[:, 1]
    in_test = np.array([path.parts[0] == "test" for path in sorted(filed(own))])
    assert in_test.sum() == 2
    assert np.array_equal(in_test[nearest], in_test)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (range(9), [], "it has 9 rows of digits, not 10"),
        ([0, 1, 2, 3, 4, 6, 5, 7, 8, 9], [], "row 6 reads 6666, not 5555"),
        ([2, 3], ["--text", "2222"], "it has 2 rows of digits, and --text has 1"),
        ([2, 3], ["--text", "2222/333"], "row 2 reads 3333, not 333"),
        ([2, 3], ["--text", "3333/2222"], "row 1 reads 2222, not 3333"),
        ([2], ["--text", "two"], "--text takes digits"),
    ],
)
def test_a_sheet_that_does_not_match_is_refused(command, own, rows, options, message):
    sheet(rows=rows).save("sheet.png")
    done = command("collect", "sheet.png", *options)
    assert done.status == 1 and message in the_error(done.err)
    assert not filed(own)


def test_the_text_gives_the_labels_even_where_the_reader_disagrees(command, own, written_as):
    Image.fromarray(page_of(written_as("2034\n86"), np.random.default_rng(0))).save("a.png")
    done = command("collect", "a.png", "--text", "20 39 / 86")
    assert sorted(path.parent.name for path in filed(own)) == list("023689")
    assert "looks like a 4; delete it if it is no 9" in done.out


def test_collecting_needs_a_project(command):
    assert "run this in the project's folder" in the_error(command("collect", "a.png").err)


@pytest.mark.slow
def test_a_collected_sheet_is_trained_on_and_scored(project):
    sheet().save(project.path / "sheet.png")
    project.digits("collect", "sheet.png")
    assert project.changes() == ""
    shutil.move(project.path / "data/own", project.path / "data/mislaid")
    assert "Recovered 40 " in project.digits("recover")
    shutil.move(project.path / "data/recovered/data/own", project.path / "data/own")
    project.repro()
    assert "own_accuracy" in project.run("dvc", "metrics", "diff")
