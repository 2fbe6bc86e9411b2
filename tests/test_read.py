import csv
import hashlib
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from pipeline import api
from pipeline.photos.decoding import Picture
from pipeline.photos.marks import Mark
from pipeline.reader.chains import Guess, likeliest
from pipeline.reader.judging import NETWORK_FILE, shipped_network
from pipeline.reader.reading import read
from pipeline.reader.rows import starts_of_numbers
from pipeline.reader.training.score import outcomes
from pipeline.reader.training.writers import scans_on
from tests.photographing import SCENES, lettering, page_of, photograph
from tests.project import ROOT, Project, the_error
from tests.sketching import SEVEN, sketch
from tests.transcripts import KNOWN_SHEET, TEST_SHEETS, similarity

PAGES = {
    "plain": {},
    "rising": {"slant": 15},
    "falling": {"slant": -12},
    "shadow": {"shadow": 0.6},
    "ruled": {"lines": "ruled", "line_darkness": 0.6},
    "squared": {"lines": "squared", "tilt": 12},
    "pencil": {"darkness": 0.3, "grainy": True},
    "chalk": {"negative": True, "pen": 4},
    "on a table": {"table": "around", "lines": "ruled"},
    "specks": {"specks": 30},
    "broken": {"broken": True},
    "small": {"size": 17, "pen": 1.5},
    "marker": {"size": 70, "pen": None},
}


def text_in(picture):
    return read(Picture.of(np.asarray(picture))).text()


@pytest.fixture
def number(written_as, tmp_path):
    grey = page_of(written_as("2027 914\n86"), np.random.default_rng(0))
    Image.fromarray(grey).save(tmp_path / "number.png")
    return tmp_path / "number.png"


@pytest.mark.parametrize("page", PAGES)
def test_pages_are_read_in_rows_and_numbers(written_as, page):
    truth = "2027 4519\n386 70\n1948562"
    text = text_in(page_of(written_as(truth), np.random.default_rng(0), **PAGES[page]))
    assert similarity(text, truth) > 0.94
    assert [list(map(len, row.split())) for row in text.splitlines()] == [[4, 4], [3, 2], [7]]


def test_touching_digits_are_parted(written_as):
    rng, truths = np.random.default_rng(0), ["2000", "3856", "907", "4260", "583", "6029"]
    texts = [text_in(page_of(written_as(truth), rng, gap=-0.06)) for truth in truths]
    assert np.mean(list(map(similarity, texts, truths))) > 0.85


@pytest.mark.parametrize(
    ("gaps", "spaces"),
    [([40, 55, 46, 50], [0] * 4), ([50, 55, 60, 49], [1] * 4), ([8, 45, 45, 10], [0, 1, 1, 0])],
)
def test_even_gaps_are_read_alike(gaps, spaces):
    lefts = np.cumsum([0, *gaps]) + 30 * np.arange(5)
    digits = [Mark(0, int(left), np.ones((40, 30), np.uint8)) for left in lefts]
    assert starts_of_numbers(digits, []) == [0, *spaces]


def test_a_column_is_a_row_for_each_digit(written_as):
    truth = "7\n4\n4\n2\n9"
    assert text_in(page_of(written_as(truth), np.random.default_rng(0))) == truth


def test_a_blurred_photo_of_twelve_megapixels(written_as, tmp_path):
    grey = page_of(written_as("40 961\n2385"), np.random.default_rng(0), shape=(750, 1000))
    photo = Image.fromarray(grey).filter(ImageFilter.BoxBlur(1)).resize((4000, 3000))
    photo.save(tmp_path / "photo.jpg")
    assert api.read(tmp_path / "photo.jpg")["text"] == "40 961\n2385"


def test_real_scans_by_unseen_writers_are_read_with_an_honest_confidence():
    scans = [scan for sheet in TEST_SHEETS for scan in list(scans_on(sheet))[::6]]
    right, confidence = np.transpose(outcomes(scans, shipped_network()))
    assert right.mean() >= 0.97
    assert abs(confidence.mean() - right.mean()) < 0.02


def test_a_sheet_of_real_scans_is_read_in_order():
    sheet = np.asarray(Image.open(KNOWN_SHEET).convert("L"))[:, :1248]
    rows = text_in(sheet).splitlines()
    assert len(rows) == 10
    assert np.mean([similarity(row, str(digit) * 12) for digit, row in enumerate(rows)]) > 0.95


def test_numbers_made_of_real_scans_that_touch():
    """This stands in for the cheques, where the samples are not at hand."""
    scans, rng, scores = list(scans_on(TEST_SHEETS[0])), np.random.default_rng(0), []
    for _ in range(12):
        chosen = [scans[n] for n in rng.choice(len(scans), 4)]
        strips = [grey[:, (grey < 150).any(axis=0)] for grey, _ in chosen]
        text = api.read(np.pad(np.hstack(strips), 12, constant_values=255))["text"]
        scores.append(similarity(text, "".join(str(digit) for _, digit in chosen)))
    assert np.mean(scores) > 0.8


def test_arrays_and_pillow_images_are_read_as_their_file_is(number):
    expected, grey = api.read(number) | {"file": ""}, np.asarray(Image.open(number))
    for picture in Image.open(number), grey, grey / 255, np.dstack([grey] * 3).astype(int):
        assert api.read(picture) == expected
    with pytest.raises(api.UserError, match="shape"):
        api.read(grey.ravel())


def test_every_page_of_a_tiff_is_read(command, written_as, model):
    rng = np.random.default_rng(0)
    first, second = (Image.fromarray(page_of(written_as(text), rng)) for text in ("2027", "86"))
    first.save("scan.tif", save_all=True, append_images=[second])
    assert command("read", "scan.tif").out == "scan.tif, page 1: 2027\nscan.tif, page 2: 86\n"
    records = json.loads(command("read", "scan.tif", "--json", "--boxes", "b").out)
    assert records == [api.read("scan.tif", page=page) for page in (1, 2)]
    assert Image.open("b/1-scan-boxes-2.png")
    for page in None, 0, 3:
        with pytest.raises(api.UserError, match="page=1"):
            api.read("scan.tif", page=page)
    assert "several pages" in the_error(command("predict", "scan.tif", "--model", model).err)


def test_a_pdf_is_refused_with_the_way_to_convert_it(command, number):
    Image.open(number).save("scan.pdf")
    assert "pdftoppm" in the_error(command("read", "scan.pdf").err)


@pytest.mark.parametrize(("cheques", "least"), [(False, 0.96), (True, 0.8)])
def test_real_pages(samples, cheques, least):
    rows = csv.DictReader((samples / "pages.tsv").read_text().splitlines(), delimiter="\t")
    rows = [row for row in rows if (row["kind"] == "cheque") == cheques]
    texts = [api.read(samples / "pages" / row["file"])["text"] for row in rows]
    assert np.mean(list(map(similarity, texts, (row["text"] for row in rows)))) >= least


@pytest.mark.parametrize("scene", ["plain", "ruled", "darkly squared", "boxed", "specks"])
def test_empty_paper_says_nothing(scene):
    assert text_in(photograph(None, np.random.default_rng(0), **SCENES[scene])) == ""


@pytest.mark.parametrize(
    "strokes",
    [
        [[(95, 90), (110, 55), (150, 45), (185, 65), (180, 105), (140, 140), (140, 180)],
         [(140, 210), (140, 220)]],
        [[(60, 140), (220, 140)], [(140, 60), (140, 220)]],
        [[(70, 60), (210, 220)], [(210, 60), (70, 220)]],
        [[(70, 220), (140, 50), (210, 220)], [(95, 160), (185, 160)]],
    ],
    ids=["?", "+", "x", "A"],
)  # fmt: skip
def test_a_sign_is_no_sure_digit(strokes):
    digits = read(Picture.of(np.asarray(sketch(*strokes)))).digits
    assert not any(found.is_sure for found in digits)


def test_nothing_is_sure_on_a_page_of_words():
    page = sketch(size=(700, 200))
    words = "The quick brown fox jumps over the lazy dog\n" * 3
    ImageDraw.Draw(page).text((20, 20), words, 0, font_size=30, spacing=24)
    assert not any(found.is_sure for found in read(Picture.of(np.asarray(page))).digits)


def test_numbers_under_a_line_of_words_are_sure_and_the_words_are_not():
    page, numbers = sketch(size=(700, 300)), ["2027 3456", "8650 9234", "4578 6203"]
    lines = "\n".join(["The quick brown fox", *numbers])
    ImageDraw.Draw(page).text((20, 20), lines, 0, font_size=40, spacing=30)
    *words, a, b, c = read(Picture.of(np.asarray(page))).rows
    assert all(sum(found.is_sure for found in row) >= 7 for row in (a, b, c))
    assert not any(found.is_sure for row in words for found in row)


def test_a_five_keeps_its_long_loose_bar():
    body = [(80, 110), (76, 140), (110, 140), (122, 170), (100, 200), (68, 195)]
    assert text_in(sketch(body, [(90, 95), (205, 85)], width=6)) == "5"


def test_a_decimal_point_parts_two_numbers():
    picture = sketch(SEVEN, [(x + 140, y) for x, y in SEVEN], size=(420, 280))
    assert text_in(picture) == "77"
    ImageDraw.Draw(picture).circle((205, 215), 7, 0)
    assert text_in(picture) == "7 7"


def test_confidence_is_the_share_of_all_readings_that_agree():
    """Two pieces: a 4 (0.6) or something else (0.1); or a 1 (0.5) and a 7 (0.4), cut at 0.5."""
    guesses = [
        Guess(0, 1, None, 1, 0.5, 0.5, 0.5),
        Guess(0, 2, None, 4, 1, 0.6, 0.7),
        Guess(1, 2, None, 7, 1, 0.4, 0.4),
    ]
    [digit] = likeliest(guesses)
    assert (digit.value, digit.confidence) == (4, pytest.approx(0.6 / (0.7 + 0.5 * 0.5 * 0.4)))


def test_the_command_and_the_api_agree(command, number):
    assert command("read", "number.png")[:2] == (0, "2027 914\n86\n")
    [record] = json.loads(command("read", "number.png", "--json").out)
    assert record == api.read("number.png")
    assert list(record) == ["file", "text", "digits"]
    assert [list(digit) for digit in record["digits"]] == [["digit", "confidence", "box"]] * 9


@pytest.mark.parametrize("zoom", [0.5, 1, 14])
def test_boxes_are_in_the_upright_picture_at_its_full_size(written_as, tmp_path, zoom):
    ink = np.pad(
        lettering(written_as("35"), np.random.default_rng(0), pen=4), [(20, 40), (150, 30)]
    )
    picture = Image.fromarray((255 - 255 * ink).astype(np.uint8))
    picture = picture.resize([int(side * zoom) for side in picture.size])
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif)
    boxes = np.array([digit["box"] for digit in api.read(tmp_path / "turned.jpg")["digits"]])
    found = [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)]
    assert np.allclose(found, picture.point(lambda grey: grey < 128).getbbox(), atol=2 + zoom)


def test_folders_archives_and_bad_files(command, number, tmp_path):
    (tmp_path / "all").mkdir()
    with zipfile.ZipFile(tmp_path / "all/a.zip", "w") as archive:
        archive.write(number, "inside.png")
    sketch().save(tmp_path / "all/blank.png")
    (tmp_path / "all/cut.png").write_bytes(number.read_bytes()[:200])
    sketch(SEVEN).save(tmp_path / "all/seven.png")
    done = command("read", "all", "--boxes", "out")
    assert done.out.replace("\\", "/").splitlines() == [
        "all/a.zip/inside.png:", "  2027 914", "  86",
        "all/blank.png: no digit found", "all/seven.png: 7",
    ]  # fmt: skip
    assert done.status == 1 and "cut.png is cut short" in the_error(done.err)
    drawn = np.asarray(Image.open(tmp_path / "out/4-seven-boxes.png")).astype(int)
    assert (drawn[..., 2] - drawn[..., 0] > 100).any()  # a blue box


def test_unsure_digits_are_marked_on_the_terminal_only(command, number, monkeypatch):
    monkeypatch.setattr("pipeline.reader.reading.SURE", 1.1)
    done = command("read", number)
    assert done.out.endswith("\n8?6?\n") and "unsure" in done.err
    assert api.read(number)["text"].endswith("\n86")


def test_another_network_names_the_digits(command, number, model, mnist, tmp_path):
    assert (
        json.loads(command("read", number, "--model", model, "--json").out)[0]["text"][:4] == "2027"
    )
    images, labels = mnist.take(slice(3000))
    shifted = api.train(images, (labels + 1) % 10, settings={"model.hidden": [64]}, quiet=True)
    assert api.read(number, shifted)["text"][:4] == "3138"
    many = api.train(
        images, labels + np.arange(3000) % 2 * 10, settings={"model.hidden": [8]}, quiet=True
    )
    with pytest.raises(api.UserError, match="other classes"):
        api.read(number, many)


def test_one_digit_commands_refuse_a_number(command, number, model, tmp_path):
    done = command("predict", number, "--model", model)
    assert (done.status, done.out) == (1, "")
    assert "number.png holds several digits; `digits read`" in the_error(done.err)
    with pytest.raises(api.UserError, match="several digits"):
        api.read_picture(number)
    (tmp_path / "set/7").mkdir(parents=True)
    shutil.copy(number, tmp_path / "set/7")
    sketch(SEVEN).save(tmp_path / "set/7/seven.png")
    done = command("evaluate", "set", "--model", model, "--json", "-S", "data.labels=as_is")
    assert json.loads(done.out)["errors"] == 1 and "Several digits" in done.err


def test_a_number_in_training_data_is_refused_by_name(make_run, number, tmp_path):
    for digit in "27":
        (tmp_path / "set" / digit).mkdir(parents=True)
        shutil.copy(number, tmp_path / "set" / digit / f"of{digit}.png")
    with pytest.raises(api.UserError, match=r"several digits in 2/of2.png, 7/of7.png"):
        make_run(tmp_path / "run", data=tmp_path / "set")


def test_what_ships_is_small_and_is_what_the_side_pipeline_recorded():
    content = (ROOT / NETWORK_FILE).read_bytes()
    recorded = json.loads((ROOT / "reader/results/network.json").read_text())
    assert hashlib.sha256(content).hexdigest() == recorded["sha256"]
    assert len(content) < 3e6
    assert sum(path.stat().st_size for path in ROOT.glob("data/raw/swiss/*/*")) < 5e6


@pytest.mark.slow
def test_the_network_is_rebuilt_to_the_byte(tmp_path):
    project = Project.from_checkout(tmp_path / "project")
    (project.path / NETWORK_FILE).unlink()
    del project.environment["NUMBA_NUM_THREADS"]
    project.repro("--force", "reader/dvc.yaml")
    for name in NETWORK_FILE, "reader/results/network.json", "reader/results/scores.json":
        assert (project.path / name).read_bytes() == (ROOT / name).read_bytes()
