import gzip
import io
import random
import struct
import sys
import tarfile
import tracemalloc
import zipfile

import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
from PIL import Image

from pipeline.base.errors import UserError
from pipeline.base.workspace import Workspace
from pipeline.datasets import limits
from pipeline.datasets.formats import text
from pipeline.settings.schema import Data
from pipeline.stages.convert import convert
from tests.fuzzing import mutations
from tests.sketching import png_claiming
from tests.writers import (
    LAYOUTS,
    class_folders,
    csv_text,
    hugging_face,
    idx,
    matlab_7_3,
    png,
    put,
    rows,
)


@pytest.fixture
def digits(mnist):
    return mnist.take(np.argsort(mnist.labels[:100], kind="stable"))


@pytest.fixture
def refusal(tmp_path):
    """The message for the files in `tmp_path`; and nothing may have been converted."""

    def run(**settings):
        workspace = Workspace(tmp_path / ".results", tmp_path / ".results")
        with pytest.raises(UserError) as error:
            convert(Data(str(tmp_path), **settings), workspace)
        assert not workspace.converted.exists()
        return str(error.value)

    return run


@pytest.mark.parametrize(
    "name", ["d.mat", "d.csv", "d.npz", "d.zip", "d.parquet", "d-idx3-ubyte.gz"]
)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("\n<!DOCTYPE html><title>404</title>", "HTML page"),
    ],
)
def test_a_stand_in_for_the_data(tmp_path, refusal, name, content, cause):
    put(tmp_path / name, content)
    assert refusal().startswith(name)
    assert cause in refusal()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_truncated_file(tmp_path, refusal, digits, layout):
    LAYOUTS[layout](tmp_path, digits, digits)
    files = [f for f in tmp_path.rglob("*") if f.is_file() and f.stem != "sample_submission"]
    largest = max(sorted(files), key=lambda f: f.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: largest.stat().st_size * 5 // 9])
    assert largest.name in refusal()


@pytest.mark.parametrize("line", [1, 70])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda cells: cells[:-1], "784 values where 785"),
        (lambda cells: [*cells, "0"], "786 values where 785"),
        (lambda cells: cells[:9], "9 values where 785"),
        (lambda cells: [*cells[:5], "NaN", *cells[6:]], "column 6 is 'NaN'"),
        (lambda cells: [*cells[:5], "", *cells[6:]], "column 6 is ''"),
        (lambda cells: ["NaN"] * 785, "column 1 is 'NaN'"),
        (lambda cells: ["O", *cells[1:]], "the label 'O' stands among numbers"),
        (lambda cells: [*cells[:5], "300", *cells[6:]], "a pixel is 300"),
        (lambda cells: [*cells[:5], "-1", *cells[6:]], "a pixel is -1"),
        (lambda cells: ["2.5", *cells[1:]], "the label is 2.5"),
        (lambda cells: ["-1", *cells[1:]], "the label is -1"),
        (lambda cells: ["77", *cells[1:]], "the label 77"),
    ],
)
def test_a_bad_row_is_named(tmp_path, refusal, digits, monkeypatch, spoil, cause, line):
    monkeypatch.setattr(text, "_BLOCK", 20_000)
    lines = csv_text(np.c_[digits.labels, rows(digits.images)]).splitlines()
    lines[line - 1] = ",".join(spoil(lines[line - 1].split(",")))
    put(tmp_path / "d.csv", "A title\n\n" + "\n".join(lines))
    assert refusal().startswith(f"d.csv, line {line + 2}: ")
    assert cause in refusal()


def with_value(array, value):
    array = array.astype(float)
    array[6].flat[0] = value
    return array


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (lambda x, y: {"x": with_value(x, np.nan), "y": y}, "d.npz:x, sample 7: a pixel is NaN"),
        (lambda x, y: {"x": with_value(x / 255, 200), "y": y}, "sample 7: a pixel is 200"),
        (lambda x, y: {"x": x, "y": with_value(np.eye(10)[y + 0], 2)}, "d.npz:y, sample 7"),
        (lambda x, y: {"x": x * 257.0, "y": y}, "set data.pixel_range"),
        (lambda x, y: {"x": (x - 33.0) / 78, "y": y}, "data.pixel_range"),
        (lambda x, y: {"x": x, "y": y[1:]}, "100 pictures but d.npz:y has 99 labels"),
        (lambda x, y: {"x": x}, "d.npz:x has no labels"),
        (lambda x, y: {"y": y}, "no pictures"),
        (lambda x, y: {"x": x, "y": y * 0}, "same label"),
        (lambda x, y: {"x": rows(x)[:, 1:], "y": y}, "28 wide, and a row's 783 values are 27 more"),
        (lambda x, y: {"x": x[:, 14:, 14:].sum(axis=2).repeat(5, 1), "y": y}, "set data.shape"),
        (lambda x, y: {"x": np.stack([x, x], 3), "y": y}, "with 1 or 3 channels"),
        (lambda x, y: {"x": x, "y": y.astype(object)}, "d.npz:y holds pickled objects"),
        (lambda x, y: {"x": x, "y": y * 3 % 10 + 1}, "set data.labels"),
        (lambda x, y: {"x": x[::6].transpose(0, 2, 1), "y": y[::6]}, "set data.orientation"),
        (lambda x, y: {"a": x, "b": x[::-1], "y": y}, "set data.train_images"),
        (lambda x, y: {"x": x, "a": y, "b": y[::-1]}, "set data.train_labels"),
        (lambda x, y: {"table": np.c_[y, rows(x)[:, 1:], y[::-1]]}, "set data.label_column"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": x}, "x_test has no labels"),
        (
            lambda x, y: {"x_train": x, "y_train": y, "x_val": x[:, 2:-2, 2:-2], "y_val": y},
            "differ in size",
        ),
        (
            lambda x, y: {"x_train": x, "y_train": y, "x_test": x[::9], "y_test": y[::9] + 1},
            "the label is 10, and the training labels run from 0 to 9",
        ),
        (
            lambda x, y: {
                "x_train": x,
                "y_train": y,
                "x_test": x[::6].swapaxes(1, 2),
                "y_test": y[::6],
            },
            "on their side, unlike the training pictures",
        ),
        (
            lambda x, y: {"x_train": x, "y_train": y, "x_test": x, "y_test": np.eye(2)[y % 2]},
            "the 2 one-hot columns of d.npz:y_test do not say which",
        ),
    ],
)
def test_bad_or_ambiguous_arrays(tmp_path, refusal, digits, arrays, cause):
    np.savez(tmp_path / "d.npz", **arrays(*digits))
    assert cause in refusal()


def test_a_question_comes_with_a_sheet_to_look_at(tmp_path, refusal, digits):
    np.savez(tmp_path / "d.npz", x=digits.images, y=digits.labels * 3 % 10 + 1)
    assert Image.open(refusal().rpartition("look at ")[2]).height == 10 * 58


def test_nothing_to_read(tmp_path, refusal):
    assert "holds nothing that convert reads" in refusal()
    put(tmp_path / "mnist.pkl.gz", gzip.compress(b"\x80\x04N."))
    assert "pickle" in refusal()


@pytest.mark.parametrize(
    ("name", "content", "format", "cure"),
    [
        ("usps.t", "7 1:-1 2:-0.5 3:1\n" * 9, "LIBSVM", "load_svmlight_file"),
        ("d.mat", "# Created by Octave\n# name: X\n# type: matrix\n", "Octave", "save -v7"),
        ("testDigits/0_1.txt", ("0011" * 8 + "\r\n") * 32, "text bitmap", "PNG"),
        ("d.rar", b"Rar!\x1a\x07\0", "RAR", "unpack"),
        ("d.xlsx", b"PK\3\4", "spreadsheet", "CSV"),
        ("d.arff", "@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF", "CSV"),
        ("7.png", png(np.eye(9, dtype="u1")), "pictures with no labels", "a folder for each class"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, refusal, name, content, format, cure):
    put(tmp_path / name, content)
    put(tmp_path / "notes.txt", "Downloaded in 2024")
    assert all(words in refusal() for words in (name, format, cure))
    assert "fetch it again" not in refusal()


def test_cells_in_matlab_7_3(tmp_path, refusal, digits):
    with matlab_7_3(tmp_path / "d.mat") as file:
        file["#refs#/a"], file["y"] = digits.images[0], digits.labels[None]
        file.create_dataset("X", data=[[file["#refs#/a"].ref]], dtype=h5py.ref_dtype)
        file["X"].attrs["MATLAB_class"] = np.bytes_("cell")
    assert "d.mat:X is a cell array" in refusal()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train-00000-of-00003", "train-00002-of-00003"], "shard 1 is missing"),
        (["train-00001-of-00003-0a1b2c3d4e5f", "test-00000-of-00001"], "shard 0 is missing"),
        (["train-00000-of-00001", "test-00000-of-00002"], "shard 1 is missing"),
        (["train/0000", "train/0002"], "shard 1 is missing"),
        (["train-00000-of-00001-0a1b2c3d", "train-00000-of-00001-ffffffff"], "a shard twice"),
    ],
)
def test_a_set_of_shards_that_is_not_whole(tmp_path, refusal, digits, names, cause):
    for name in names:
        hugging_face(tmp_path / f"{name}.parquet", *digits)
    assert cause in refusal()


def test_a_tar_file_cut_between_two_members(tmp_path, refusal, digits):
    LAYOUTS["tar_of_picture_folders"](tmp_path, digits, digits)
    path = tmp_path / "mnist_png.tar.gz"
    with tarfile.open(path) as archive:
        cut = archive.getmembers()[50].offset
    put(path, gzip.decompress(path.read_bytes())[:cut])
    assert "cut short" in refusal()


@pytest.mark.parametrize(
    ("row", "cause"),
    [("3/gone.png,3", "no pictures are named 3/gone.png"), ("0/1.png,5", "folder named 0")],
)
def test_a_list_that_disagrees_with_the_pictures(tmp_path, refusal, digits, row, cause):
    class_folders(tmp_path, *digits)
    put(tmp_path / "list.csv", f"file,label\n0/0.png,0\n{row}\n")
    assert refusal().startswith("list.csv, line 3: ")
    assert cause in refusal()


@pytest.mark.parametrize("part", ["train", "test"])
@pytest.mark.parametrize("shape", [(28, 29), (90, 90)])
def test_the_one_picture_of_another_size_is_named(tmp_path, refusal, digits, part, shape):
    for folder in "train", "test":
        class_folders(tmp_path / folder, *digits)
    put(
        tmp_path / part / "7/odd.png", png(np.asarray(Image.fromarray(digits[0][80]).resize(shape)))
    )
    assert refusal().startswith(f"{part}/7/odd.png: not 28x28, as the other 100")
    convert(Data(str(tmp_path), framing="photos"), Workspace(tmp_path / ".out", tmp_path / ".out"))


def test_a_setting_that_names_nothing(tmp_path, refusal, digits):
    np.savez(tmp_path / "d.npz", x=digits.images, y=digits.labels)
    assert "data.path holds only d.npz:x, d.npz:y" in refusal(train_images="z")
    assert "sample 1: the label is 0" in refusal(labels="minus_one")


def test_a_hole_in_parquet(tmp_path, refusal, digits):
    images = [png(image) for image in digits.images[:3]]
    pl.DataFrame({"image": images, "label": [1, None, 2]}).write_parquet(tmp_path / "d.parquet")
    assert "d.parquet, row 2: label has no value" in refusal()


def test_a_photo_without_a_digit(tmp_path, refusal, digits):
    put(tmp_path / "0/a.png", png(digits.images[0]))
    put(tmp_path / "1/b.png", png(np.full((60, 80), 200, np.uint8)))
    assert "no digit found in 1/b.png" in refusal()


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def npy_claiming(*shape):
    buffer, header = io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue()


def tar_claiming(size):
    member = tarfile.TarInfo("d.csv")
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def hdf5_claiming(*shape):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file.create_dataset("x", shape, "u1", chunks=True)
    return buffer.getvalue()


def matlab(variables):
    buffer = io.BytesIO()
    scipy.io.savemat(buffer, variables, do_compression=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv.gz", lambda: gzip.compress((b"0," * 784 + b"0\n") * 2000) * 100),
        ("d.npy.gz", lambda: gzip.compress(bytes(10**7)) * 100),
        ("d.zip", lambda: zipped("d.csv", bytes(50 * 2**20))),
        ("d.npz", lambda: zipped("x.npy", bytes(50 * 2**20))),
        ("d.mat", lambda: matlab({"nested": {"x": np.zeros((70_000, 784), np.uint8)}})),
        ("d.npy", lambda: npy_claiming(12_000_000, 785)),
        ("d.npz", lambda: zipped("x.npy", npy_claiming(12_000_000, 785))),
        ("d.tar", lambda: tar_claiming(9 * 2**30)),
        ("d.h5", lambda: hdf5_claiming(12_000_000, 784)),
        ("d-idx3-ubyte", lambda: struct.pack(">IIII", 0x803, 2**31, 28, 28)),
        ("0/huge.png", lambda: png_claiming(30_000, 30_000).getvalue()),
    ],
)
def test_input_past_a_limit_is_refused_before_it_fills_memory(
    tmp_path, refusal, monkeypatch, name, content
):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 2**20)
    put(tmp_path / name, content())
    tracemalloc.start()
    message = refusal()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert name in message
    assert "limit" in message
    # From Python 3.12, gzip reads 128 KiB ahead, and that may unpack to 200 times as much.
    reads_ahead = name.endswith(".gz") and sys.version_info >= (3, 12)
    assert peak < (64 if reads_ahead else 30) * 2**20


@pytest.mark.parametrize("victim", ["images-idx3-ubyte", "labels-idx1-ubyte", "table.csv"])
def test_fuzzed_files_convert_or_fail_cleanly(tmp_path, digits, victim):
    images, labels = digits.images[::3, 2::4, 2::4], digits.labels[::3].astype("u1")
    files = {"images-idx3-ubyte": idx(images), "labels-idx1-ubyte": idx(labels)}
    if victim not in files:
        files = {victim: csv_text(np.c_[labels, rows(images)]).encode()}
    for name, content in files.items():
        put(tmp_path / "raw" / name, content)
    refused = 0
    for content in mutations(files[victim], random.Random(0)):
        put(tmp_path / "raw" / victim, content)
        try:
            convert(Data(str(tmp_path / "raw")), Workspace(tmp_path, tmp_path))
        except UserError:
            refused += 1
    assert refused
