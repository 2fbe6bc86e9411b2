"""Each function saves the same digits in another layout, in a folder of its own."""

import bz2
import gzip
import io
import struct
import zipfile

import h5py
import numpy as np
import polars as pl
import scipy.io
import scipy.sparse
from PIL import Image

LAYOUTS = {}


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
    with h5py.File(folder / "new.mat", "w", userblock_size=512) as file:
        for name, (x, y) in {"training": train, "test": test}.items():
            file.create_dataset(f"{name}/images", data=x.transpose(1, 2, 0).T, compression="gzip")
            file[f"{name}/labels"] = y[None] * 1.0
        file["title"] = np.frombuffer(b"t\0i\0t\0l\0e\0", "u2")
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")
    with open(folder / "new.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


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
    table = pl.DataFrame({"image": [{"bytes": png(image), "path": ""} for image in x], "label": y})
    put(folder / "mnist/README.md", "A data set")
    for n, shard in enumerate([table[:12], table[12:]]):
        shard.write_parquet(folder / f"mnist/{part}-0000{n}-of-00002.parquet")


@each_part
def picture_folders(folder, part, x, y):
    for n, (image, label) in enumerate(zip(x, y, strict=True)):
        ink_on_glass = np.dstack([image * 0] * 3 + [image])
        kinds = image, image.astype("u2") * 257, np.dstack([image] * 3), ink_on_glass
        put(folder / f"{part}ing/{label}/{n}.png", png(kinds[n % 4]))
    put(folder / f"{part}ing/0/Thumbs.db", "junk")
