"""Each function saves the same digits in another layout, in a folder of its own."""

import bz2
import gzip
import io
import json
import struct
import tarfile
import zipfile
from contextlib import contextmanager
from unittest.mock import patch

import h5py
import numpy as np
import polars as pl
import scipy.io
import scipy.sparse
from PIL import Image

from pipeline.datasets.loading import load_dataset
from pipeline.datasets.splitting import split
from pipeline.settings.schema import Data

LAYOUTS = {}
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def load_parts(data):
    return load_dataset(data).parts


def split_digits(digits, test, data):
    parts = {name: digits.take(places) for name, places in split(digits, not test, data).items()}
    return parts | {"test": test or parts["test"]}


def load(path, **settings):
    """All the training digits in file order, and the test digits if the files have any."""
    with patch("pipeline.datasets.loading.split", _unsplit):
        parts = load_parts(Data(str(path), **settings))
    return parts["train"], parts["test"] if len(parts["test"].labels) else None


def _unsplit(digits, hold_out_test, data):
    every = np.arange(len(digits.labels))
    return {"train": every, "validation": every[:0], "test": every[:0]}


def same(a, b):
    return all(map(np.array_equal, a, b))


def layout(write):
    LAYOUTS[write.__name__] = write
    return write


def each_part(write):
    """For layouts with files of their own for training and test."""

    def both(folder, train, test):
        write(folder, "train", *train)
        write(folder, "test", *test)

    LAYOUTS[write.__name__] = both
    return write


def rows(x):
    return x.reshape(len(x), -1)


def one_hot(y):
    return np.eye(y.max() + 1, dtype=np.uint8)[y]


def pixel_names(x):
    return [f"pixel{n}" for n in range(x[0].size)]


def csv_text(table, header=None, separator=",", end="\n"):
    lines = [header] * bool(header) + np.asarray(table).tolist()
    return "".join(separator.join(map(str, line)) + end for line in lines)


def idx(array, kind=8):
    return struct.pack(f">HBB{array.ndim}I", 0, kind, array.ndim, *array.shape) + array.tobytes()


def png(image):
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG")
    return buffer.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def matlab_7_3(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        yield file
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def hugging_face(path, x, y, names=None):
    table = pl.DataFrame({"image": [{"bytes": png(image), "path": ""} for image in x], "label": y})
    features = {"image": {"_type": "Image"}, "label": {"names": names, "_type": "ClassLabel"}}
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    table.write_parquet(path, metadata=notes if names else None)


def class_folders(folder, x, y):
    for n, (image, label) in enumerate(zip(x, y, strict=True)):
        put(folder / f"{label}/{n}.png", png(image))


@each_part
def mat_bpnetwork(folder, part, x, y):
    scipy.io.savemat(folder / f"mnist_{part}.mat", {f"mnist_{part}": rows(x).astype("f4")})
    scipy.io.savemat(folder / f"mnist_{part}_labels.mat", {f"mnist_{part}_labels": y[:, None]})


@layout
def mat_one_hot(folder, train, test):
    variables = {"train_x": rows(train[0]), "train_y": one_hot(train[1])}
    variables |= {"test_x": rows(test[0]), "test_y": one_hot(test[1]).T}
    scipy.io.savemat(folder / "mnist_uint8.mat", variables, do_compression=True)


@layout
def mat_camel_case_stacked(folder, train, test):
    variables = {"trainX": train[0].transpose(1, 2, 0), "trainY": train[1], "note": "hello"}
    variables |= {"XTest": test[0].transpose(1, 2, 0)[:, :, None] / 255, "YTest": test[1]}
    scipy.io.savemat(folder / "all.mat", variables)


@each_part
def mat_x_y_sparse(folder, part, x, y):
    scipy.io.savemat(folder / f"{part}.mat", {"X": scipy.sparse.csc_array(rows(x) / 255), "y": y})


@each_part
def mat_columns(folder, part, x, y):
    scipy.io.savemat(folder / f"{part.upper()}.MAT", {"data": rows(x).T, "label": y * 1.0})


@layout
def mat_emnist(folder, train, test):
    parts = {
        name: {"images": rows(x), "labels": y, "writers": np.arange(len(y))}
        for name, (x, y) in {"train": train, "test": test}.items()
    }
    scipy.io.savemat(folder / "emnist.mat", {"dataset": parts | {"mapping": np.ones((62, 2))}})


@layout
def mat_variable_per_class(folder, train, test):
    parts = {"train": train, "test": test}
    variables = {f"{part}{n}": rows(x[y == n]) for part, (x, y) in parts.items() for n in set(y)}
    scipy.io.savemat(folder / "mnist_all.mat", variables)


@each_part
def mat_label_column(folder, part, x, y):
    table = np.c_[rows(x), y] if part == "train" else np.c_[y, rows(x)].T
    scipy.io.savemat(folder / f"{part}.mat", {"all": table})


@layout
def mat_7_3(folder, train, test):
    with matlab_7_3(folder / "new.mat") as file:
        for name, (x, y) in {"training": train, "test": test}.items():
            file.create_dataset(f"{name}/images", data=x.transpose(1, 2, 0).T, compression="gzip")
            file[f"{name}/labels"] = y[None] * 1.0
        file["title"] = np.frombuffer(b"t\0i\0t\0l\0e\0", "u2")
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")


@each_part
def csv_plain(folder, part, x, y):
    put(folder / f"{part}.csv", csv_text(np.c_[y, rows(x)]).strip())


@each_part
def csv_kaggle_gz(folder, part, x, y):
    text = csv_text(np.c_[y, rows(x)], ["label", *pixel_names(x)])
    put(folder / f"{part}.csv.gz", gzip.compress(text.encode()))


@layout
def csv_zip(folder, train, test):
    with zipfile.ZipFile(folder / "archive.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._mnist_train.csv", "junk")
        for part, (x, y) in {"train": train, "test": test}.items():
            names = [f"{i + 1}x{j + 1}" for i, j in np.ndindex(x.shape[1:])]
            text = csv_text(np.c_[y, rows(x)], ["label", *names], end="\r\n")
            archive.writestr(f"mnist_{part}.csv", text)


@each_part
def csv_openml(folder, part, x, y):
    header = [f'"{name}"' for name in [*pixel_names(x), "class"]]
    put(folder / f"{part}.csv", csv_text(np.c_[rows(x), [f"'{n}'" for n in y]], header))


@each_part
def csv_pandas(folder, part, x, y):
    header = ["", *range(x[0].size + 1)] if part == "train" else None
    put(folder / f"{part}.csv", csv_text(np.c_[np.arange(len(y)) + 250, y, rows(x)], header))


@each_part
def csv_sorted_columns_and_notes(folder, part, x, y):
    table = pl.DataFrame(rows(x), pixel_names(x), orient="row").with_columns(target=y)
    notes = pl.Series([None, "smudged, but clear; 1 2 3", *["ok"] * (len(y) - 2)])
    table.select(sorted(table.columns)).with_columns(notes=notes).write_csv(folder / f"{part}.csv")


@each_part
def csv_x_before_y(folder, part, x, y):
    names = [f"x{column}y{row}" for row, column in np.ndindex(x.shape[1:])]
    put(folder / f"{part}.csv", csv_text(np.c_[y, rows(x)], ["label", *names]))


@each_part
def csv_one_hot(folder, part, x, y):
    table = np.c_[rows(x), one_hot(y)] if part == "train" else np.c_[one_hot(y), rows(x)]
    put(folder / f"{part}.csv", csv_text(table))


@each_part
def csv_european(folder, part, x, y):
    header = ["LABEL", *map(str.upper, pixel_names(x))]
    text = csv_text(np.c_[y, rows(x) / 255], header, ";", "\r\n").replace(".", ",")
    put(folder / f"{part.title()}.CSV", "\ufeff" + text)


@each_part
def csv_spreadsheet(folder, part, x, y):
    commas = "," * x[0].size
    body = csv_text(np.c_[y, rows(x)], ["Digit ", *pixel_names(x)]).replace(
        "\n", f"\n{commas}\n", 3
    )
    put(folder / f"{part}.csv", f"Données 2024{commas}\n\n{body}\n\n".encode("cp1252"))


@each_part
def csv_quoted_with_old_mac_lines(folder, part, x, y):
    put(folder / f"{part}.csv", csv_text(np.char.mod('"%d"', np.c_[y, rows(x)]), end=",\r"))


@each_part
def text_utf16_tabs(folder, part, x, y):
    put(folder / f"{part}.txt", csv_text(np.c_[rows(x), y], separator="\t").encode("utf-16"))


@each_part
def text_savetxt(folder, part, x, y):
    np.savetxt(folder / f"x_{part}.txt", rows(x) / 256)
    np.savetxt(folder / f"y_{part}.txt", y, header="label")


@each_part
def idx_torchvision(folder, part, x, y):
    stem = folder / "MNIST/raw" / part.replace("test", "t10k")
    for name, content in {"images-idx3": idx(x), "labels-idx1": idx(y.astype("u1"))}.items():
        put(stem.with_name(f"{stem.name}-{name}-ubyte"), content)
        put(stem.with_name(f"{stem.name}-{name}-ubyte.gz"), gzip.compress(content))


@each_part
def idx_dotted(folder, part, x, y):
    put(folder / f"{part}-images.idx3-ubyte.gz", idx(x))  # unpacked by a browser
    put(folder / f"{part}-labels.idx1-int.bz2", bz2.compress(idx(y.astype(">i4"), 0x0C)))


@layout
def npz_keras(folder, train, test):
    arrays = {"x_train": train[0][..., None], "y_train": train[1].astype(str)}
    np.savez(folder / "mnist.npz", **arrays, x_test=test[0][:, None], y_test=test[1])


@layout
def npz_with_validation(folder, train, test):
    x, y = train[0] / 127.5 - 1, train[1]
    arrays = {"X": x[:-9], "y": y[:-9], "X_val": x[-9:], "y_val": y[-9:]}
    np.savez_compressed(folder / "d.npz", **arrays, X_test=test[0].astype("i2"), y_test=test[1])


@each_part
def npy_dark_ink(folder, part, x, y):
    np.save(folder / f"{part}_images.npy", 255 - x)
    np.save(folder / f"{part}_labels.npy", y)


@each_part
def parquet_flat(folder, part, x, y):
    table = pl.DataFrame(rows(x) * 1.0, pixel_names(x), orient="row").with_row_index()
    labels = pl.Series("class", y.astype(str)).cast(pl.Categorical)
    table.with_columns(labels).write_parquet(folder / f"{part}.parquet")


@each_part
def parquet_lists(folder, part, x, y):
    pl.DataFrame({"image": x.tolist(), "label": y}).write_parquet(folder / f"{part}.parquet")


@each_part
def parquet_hugging_face(folder, part, x, y):
    put(folder / "mnist/README.md", "A data set")
    for n, rows in enumerate([slice(12), slice(12, None)]):
        hugging_face(folder / f"mnist/{part}-0000{n}-of-00002.parquet", x[rows], y[rows])


@each_part
def parquet_hashed_shards_with_sorted_class_names(folder, part, x, y):
    names = sorted(WORDS[: y.max() + 1])
    places = np.array([names.index(WORDS[label]) for label in y])
    for n, rows in enumerate([slice(12), slice(12, None)]):
        name = f"data/{part}-0000{n}-of-00002-{n + 3}f1c9a0b77de54a2.parquet"
        hugging_face(folder / name, x[rows], places[rows], names)


@each_part
def parquet_numbered_shards(folder, part, x, y):
    names = [f"{n} - {word}" for n, word in enumerate(WORDS)]
    for n, rows in enumerate([slice(7), slice(7, 12), slice(12, None)]):
        hugging_face(folder / f"default/{part}/000{n}.parquet", x[rows], y[rows], names)


@each_part
def parquet_joined_by_id(folder, part, x, y):
    table = pl.DataFrame(rows(x), pixel_names(x), orient="row").with_row_index("id")
    table.write_parquet(folder / f"{part}_images.parquet")
    labels = pl.DataFrame({"id": np.arange(len(y)), "label": y}).reverse()
    labels.write_csv(folder / f"{part}_labels.csv")


@each_part
def picture_folders(folder, part, x, y):
    for n, (image, label) in enumerate(zip(x, y, strict=True)):
        ink_on_glass = np.dstack([image * 0] * 3 + [image])
        kinds = image, image.astype("u2") * 257, np.dstack([image] * 3), ink_on_glass
        put(folder / f"{part}ing/{label}/{n}.png", png(kinds[n % 4]))
    put(folder / f"{part}ing/0/Thumbs.db", "junk")


@layout
def mat_short_names(folder, train, test):
    variables = {"Xtr": rows(train[0]), "ytr": train[1], "Xtst": rows(test[0]), "ytst": test[1]}
    scipy.io.savemat(folder / "d.mat", variables)


@layout
def mat_worded_classes(folder, train, test):
    variables = {
        f"{part}_{WORDS[n]}{'es' if n == 6 else 's'}": rows(x[y == n]).T
        for part, (x, y) in {"train": train, "test": test}.items()
        for n in sorted(set(y), reverse=True)
    }
    scipy.io.savemat(folder / "d.mat", variables)


@each_part
def mat_7_3_sparse(folder, part, x, y):
    matrix = scipy.sparse.csc_array(rows(x) / 255)
    with matlab_7_3(folder / f"{part}.mat") as file:
        file["X/data"], file["y"] = matrix.data, y[None] * 1.0
        file["X/ir"], file["X/jc"] = matrix.indices.astype("u8"), matrix.indptr.astype("u8")
        file["X"].attrs["MATLAB_sparse"] = np.uint64(len(y))


@layout
def hdf5(folder, train, test):
    with h5py.File(folder / "usps.h5", "w") as file:
        file["train/data"], file["train/target"] = np.float32(rows(train[0]) / 255), train[1]
        file["test/data"], file["test/target"] = test[0], test[1].astype("S1")


@each_part
def arff(folder, part, x, y):
    head = ["% Made from a.png", "%", "@RELATION digits", ""]
    head += [f"@ATTRIBUTE {name}\tinteger" for name in pixel_names(x)]
    head += ["@attribute 'class' {0,1,2,3,4,5,6,7,8,9}", "", "@DATA", "% the rows", ""]
    body = csv_text(np.c_[rows(x), [f"'{n}'" for n in y]])
    put(folder / f"{part}.arff", "\n".join(head) + body + "%\n%\n")


@layout
def text_tra_tes(folder, train, test):
    put(folder / "optdigits.names", "1. Title: digits\n2. Instances: 3823 and 1797\n")
    for suffix, (x, y) in {"tra": train, "tes": test}.items():
        put(folder / f"optdigits.{suffix}", csv_text(np.c_[rows(x), y]))


@each_part
def text_part_as_suffix(folder, part, x, y):
    put(folder / f"{part}.log", "epoch 1: loss 0.25\n" * 20)
    table = csv_text(np.c_[y, rows(x) / 127.5 - 1].round(4), separator=" ", end=" \n")
    put(folder / f"zip.{part}.gz", gzip.compress(table.encode()))


@layout
def csv_validate(folder, train, test):
    tables = {"train": train.take(slice(-9)), "validate": train.take(slice(-9, None)), "test": test}
    for part, (x, y) in tables.items():
        put(folder / f"d_{part}.csv", csv_text(np.c_[y, rows(x)], ["y", *pixel_names(x)]))


@each_part
def csv_joined_by_id(folder, part, x, y):
    ids = np.array([f"a{n}" for n in range(len(y))])
    put(folder / f"{part}_x.csv", csv_text(np.c_[ids, rows(x)], ["ImageId", *pixel_names(x)]))
    labels = np.c_[y, ids, y * 0 + 7][np.argsort(ids)]
    put(folder / f"{part}_y.csv", csv_text(labels, ["Label", "image_id", "writer"]))


@layout
def tar_of_picture_folders(folder, train, test):
    with tarfile.open(folder / "mnist_png.tar.gz", "w:gz") as archive:
        for part, (x, y) in {"training": train, "testing": test}.items():
            for n in reversed(range(len(y))):
                member, content = tarfile.TarInfo(f"./mnist/{part}/{y[n]}/{n}.png"), png(x[n])
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


@each_part
def picture_folders_and_their_list(folder, part, x, y):
    class_folders(folder / part, x, y)
    listing = [[f"C:\\data\\{part}\\{label}\\{n}.png", label] for n, label in enumerate(y)]
    put(folder / f"{part}.csv", csv_text(listing, ["filepath", "label"]))


@each_part
def pictures_labelled_by_id(folder, part, x, y):
    for n, image in enumerate(x):
        put(folder / f"{part}/img_{n}.png", png(image))
    put(folder / f"{part}.csv", csv_text(list(enumerate(y)), ["id", "label"]))
    put(folder / "sample_submission.csv", csv_text(list(enumerate(y * 0)), ["id", "label"]))


@layout
def pictures_with_one_list_for_both_parts(folder, train, test):
    listing = []
    for part, (x, y) in {"train": train, "test": test}.items():
        for image, label in zip(x, y, strict=True):
            listing.append([f"scan {len(listing)}.png", WORDS[label], part])
            put(folder / "images" / listing[-1][0], png(image))
    put(folder / "index.txt", csv_text(listing, separator="\t", end="\r\n").encode("utf-16"))
