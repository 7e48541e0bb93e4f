"""Which format a file has, and which settings that format takes."""

from pathlib import Path
from typing import Literal

from rsm_bench.data.files.arff import is_arff
from rsm_bench.data.files.contents import COMPRESSED_SUFFIXES, decode, unpacked
from rsm_bench.data.files.libsvm import is_libsvm
from rsm_bench.data.files.parquet import PARQUET_SUFFIXES, parts_of
from rsm_bench.errors import UserError

Format = Literal["delimited", "arff", "libsvm", "parquet", "xlsx", "xls", "mat", "npz"]

FORMAT_NAMES = "CSV, TSV, ARFF, KEEL, LIBSVM, Parquet, Excel, MATLAB or npz"
_BINARY: dict[str, Format] = {
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    ".xlsx": "xlsx",
    ".mat": "mat",
    ".npz": "npz",
}
_TEXT: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".xls"], "delimited"),  # many programs save text as .xls
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], "libsvm"),
    ".arff": "arff",
}
# A table when asked for by name. In a folder such a file is as likely a description.
_ANY_TEXT = ("", ".txt", ".tab", ".data", ".dat", ".train", ".test", ".trn", ".tst")
_EXCEL_SIGNATURES: dict[bytes, Format] = {b"\xd0\xcf\x11\xe0": "xls", b"PK\x03\x04": "xlsx"}
_HEAD_BYTES = 2**18

_OF_A_GRID = {"header", "decimal", "skip_rows", "transpose", "labels"}
SETTINGS: dict[Format, set[str]] = {
    "delimited": _OF_A_GRID | {"delimiter", "encoding"},
    "arff": {"encoding", "labels"},
    "libsvm": {"encoding"},
    "parquet": {"transpose", "labels"},
    "xlsx": _OF_A_GRID | {"sheet"},
    "xls": _OF_A_GRID | {"sheet"},
    "mat": {"transpose", "labels"},
    "npz": {"transpose", "labels"},
}


def settings_read_by(path: Path) -> set[str]:
    """The settings that the reader of this file's format takes."""
    return SETTINGS[format_of(path)]


def format_of(path: Path, text_suffixes: tuple[str, ...] = _ANY_TEXT) -> Format:
    """A binary format goes by its suffix, and text first by how it begins."""
    if path.is_dir():
        return "parquet"
    with unpacked(path) as (suffix, stream):
        if suffix in _BINARY:
            return _BINARY[suffix]
        head = stream.read(_HEAD_BYTES)
    if suffix == ".xls" and head[:4] in _EXCEL_SIGNATURES:
        return _EXCEL_SIGNATURES[head[:4]]
    text = decode(head, "utf-8", errors="ignore")  # only ASCII marks are looked for
    if is_arff(text):
        return "arff"
    if is_libsvm(text):
        return "libsvm"
    if suffix in _TEXT or suffix in text_suffixes:
        return _TEXT.get(suffix, "delimited")
    raise UserError(f"{suffix} files are not read. Save it as {FORMAT_NAMES}.")


def holds_a_table(path: Path) -> bool:
    """Whether a member of a folder is evidently a dataset."""
    if path.name.startswith((".", "~$")):  # hidden files and Excel's locks
        return False
    if not path.is_file():
        return path.is_dir() and bool(parts_of(path))
    if _without_compression(path).suffix.lower() in _BINARY | _TEXT:
        return True
    if path.suffix.lower() not in (*_ANY_TEXT, *COMPRESSED_SUFFIXES):
        return False  # such as a backup of a table
    try:
        format_of(path, text_suffixes=())
    except UserError:
        return False
    return True


def dataset_name(path: Path) -> str:
    """The name without the suffixes of its format and its compression."""
    if path.is_dir() and path.suffix.lower() not in PARQUET_SUFFIXES:
        return path.name
    return _without_compression(path).stem


def _without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path
