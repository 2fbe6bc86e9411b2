"""Every file format that is read, or refused with a cure, and how each is recognised."""

import codecs
import json
import re
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import NamedArray, Unread
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.names import PICTURE_SUFFIX, means_labels, part_of

SUPPORTED = "MATLAB, CSV, IDX, NumPy, HDF5, Parquet, ARFF, or folders of pictures"
_HEAD = 2**16


class Format(NamedTuple):
    name: str
    module: str = ""  # in this folder, with `read(name, file)`; imported only when it is needed
    suffix: str = ""  # a pattern for the end of the file's name, in lower case
    start: str = ""  # a pattern for the file's first bytes, which outranks any suffix
    cure: str = ""  # in place of a module

    @property
    def refusal(self) -> str:
        return f"is {self.name}, and is not read; {self.cure}" if self.cure else ""


# A short row, with too few cells for pixels, that names a picture.
_LISTED = rf"(?=[^\n=<]{{0,300}}$)(?!([^,;\t\n]*+[,;\t]){{16}}).*{PICTURE_SUFFIX}\b.*"
_TO_NPZ = "load it with a tool that you trust, and save the arrays with numpy.savez"
_TEXT = Format("a text table", "text", r"\.[ct]sv")
FORMATS = (
    Format("MATLAB", "matlab", r"\.mat", r"MATLAB \d\.\d MAT-file"),
    Format("HDF5", "hdf5", r"\.(h5|hdf5?)", r"\x89HDF"),
    Format("NumPy", "numpy_file", r"\.np[yz]", r"\x93NUMPY"),
    Format("Parquet", "parquet", r"\.parquet", r"PAR1"),
    Format("IDX", "idx", r"([-._]ubyte|\.idx\d?|idx\d-[a-z]+)( ?\(\d\))?"),
    Format("ARFF", "arff", r"\.arff", r"(?i)(\s*\n|%.*\n)*+\s*@relation"),
    Format("a list of pictures", "picture_files", start=rf"(?i)(.*\n){{0,5}}{_LISTED}\n{_LISTED}"),
    _TEXT,
    Format("in LIBSVM's format", start=r"[-+\d.]+( +\d+:[-+\d.eE]+){2}",
           cure="read it with `x, y = sklearn.datasets.load_svmlight_file(FILE, n_features=PIXELS)`"
           ", and save it with `numpy.savez(NAME, x=x.toarray(), y=y)`"),
    Format("in Octave's text format", start=r"(#.*\n)?# name: ",
           cure="load it in Octave, and save it again with `save -v7`"),
    Format("a text bitmap", start=r"(.{0,80}\n){0,30}([01]{8,}\n){8}",
           cure="save each bitmap as a PNG file in folders 0 to 9, or as a row of one CSV file"),
    Format("a RAR archive", suffix=r"\.rar", start=r"Rar!", cure="unpack it first"),
    Format("a 7-Zip archive", suffix=r"\.7z", start=r"7z\xbc\xaf", cure="unpack it first"),
    Format("an archive", suffix=r"\.(zip|tar|tgz)", cure="unpack the one that holds it first"),
    Format("a spreadsheet", suffix=r"\.(xlsx?|ods)", cure="save it as CSV"),
    Format("a pickle, which could run code", suffix=r"\.(pkl|pickle|pth?|p|joblib)", cure=_TO_NPZ),
)  # fmt: skip


def format_of(source: Source, named_by_user: bool) -> Format | None:
    """Go by its first bytes, or else by its name, unless it is plainly a table of numbers."""
    if source.is_picture or source.plain_name.suffix == ".md":
        return None
    head, name = _head(source), source.plain_name.name
    for format in FORMATS:
        if format.start and re.match(format.start, head, re.MULTILINE):
            return format
    is_expected = named_by_user or part_of(name) or means_labels(name)
    if _is_numbers(head, least_in_a_row=1 if is_expected else 16):
        return _TEXT
    # In a folder, any other .txt file is more often notes than data.
    return by_suffix(source) or (_TEXT if named_by_user and name.endswith(".txt") else None)


def by_suffix(source: Source) -> Format | None:
    name = source.plain_name.name
    return next((f for f in FORMATS if f.suffix and re.search(f"(?:{f.suffix})$", name)), None)


def read(source: Source, format: Format) -> list[NamedArray | Unread]:
    with source.open() as file:
        if format.cure:
            raise UserError(f"{source.name} {format.refusal}")
        return list(import_module(f"{__package__}.{format.module}").read(source.name, file))


def _head(source: Source) -> str:
    """Return nothing if it cannot be read, because a file that is not needed must not fail."""
    head = b""
    with suppress(UserError, OSError), source.open() as file:
        head = file.read(_HEAD)
    has_mark = head.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode(json.detect_encoding(head) if has_mark else "latin-1", "replace")
    return re.sub("\r\n?", "\n", text)


def _is_numbers(head: str, least_in_a_row: int) -> bool:
    """Judge it well past any title or header."""
    text = head[len(head) // 2 :]
    strange = len(re.findall(r"""[^-+\d\s.,;|"'eE]""", text))
    widest = max((len(re.findall(r"\d[\d.]*", line)) for line in text.splitlines()), default=0)
    return widest >= least_in_a_row and 100 * strange < len(text)
