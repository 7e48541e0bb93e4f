"""Every format gives the data of its CSV twin."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from rsm_bench.data import DataSettings, limits, load_datasets, portable_entries
from rsm_bench.data.files.formats import settings_read_by
from rsm_bench.errors import UserError

X = np.random.default_rng(0).integers(-9, 9, (24, 5)) / 4
Y = np.resize([1, 2, 2], 24)
FRAME = pd.DataFrame(X).add_prefix("x").assign(label=Y)
CSV = FRAME.to_csv(index=False).encode()


def zipped(name, **members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def old_workbook(name):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([["Survey"], [], list(FRAME), *FRAME.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(name)


def parts(folder, pattern):
    Path(folder).mkdir(parents=True)
    for number in range(12):
        FRAME[2 * number : 2 * number + 2].to_parquet(Path(folder, pattern.format(number)))


WRITERS = {
    "mine.csv.gz": lambda name: Path(name).write_bytes(gzip.compress(CSV)),
    "mine.csv.bz2": lambda name: Path(name).write_bytes(bz2.compress(CSV)),
    "mine.tsv.xz": lambda name: Path(name).write_bytes(lzma.compress(CSV.replace(b",", b"\t"))),
    "mine.zip": lambda name: zipped(name, **{"a/b.csv": CSV, "__MACOSX/a/._b.csv": "x"}),
    "mine.mat": lambda name: savemat(name, {"X": X, "Y": Y[:, None]}),
    "mine.MAT": lambda name: savemat(name, {"fea": sparse.csc_array(X), "gnd": Y}, False),
    "mine.npz": lambda name: np.savez(name, X=X, y=Y, weight=np.ones(24)),
    "mine.libsvm": lambda name: dump_svmlight_file(X, Y, name, zero_based=False),
    "mine": lambda name: dump_svmlight_file(X, Y, name, comment="From 0", query_id=Y),
    "mine.xls": old_workbook,
    "mine.XLS": lambda name: Path(name).write_bytes(CSV.replace(b",", b"\t")),
    "mine.parquet": lambda name: parts(name, "{}.parquet"),
}


@pytest.fixture
def clean(load):
    Path("clean.csv").write_bytes(CSV)
    return load("clean.csv")


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_is_found_by_path_by_folder_and_by_name(name, clean, load):
    Path("sets").mkdir()
    Path("sets/README.txt").write_text("Two words, or more\nand so, on\n")
    WRITERS[name](f"sets/{name}")
    for dataset in load(f"sets/{name}"), load("sets"), load("mine", data_dir="sets"):
        assert (dataset.name, dataset.digest) == ("mine", clean.digest)


def test_parts_are_one_dataset_in_their_order_and_unrelated_tables_are_several(clean, load):
    parts("sets/dask", "part.{}.parquet")
    settings = DataSettings(data="sets/dask")
    entries = portable_entries(settings, load_datasets(settings)[0])
    assert load(entries, data_dir="sets").digest == clean.digest
    Path("years").mkdir()
    for year in 2023, 2024:
        FRAME.to_parquet(f"years/{year}.parquet")
    assert [each.name for each in load_datasets(DataSettings(data="years"))[0]] == ["2023", "2024"]


def test_parts_must_have_the_same_columns(load):
    parts("spark", "part-{:05}.snappy.parquet")
    FRAME.assign(extra=1).to_parquet("spark/part-00012.snappy.parquet")
    with pytest.raises(UserError, match="has extra"):
        load("spark")


def test_the_column_of_the_partitions_is_not_taken_for_the_label(load):
    frame = FRAME.assign(site=np.resize(["a", "b"], 24), kind=Y).drop(columns="label")
    frame.to_parquet("pandas", partition_cols=["site"])
    assert load("pandas").target == "kind"
    pq.write_to_dataset(pa.table(frame).replace_schema_metadata(), "arrow", ["site"])
    with pytest.raises(UserError, match=r"site, kind.*target="):
        load("arrow")
    assert load("arrow", target="kind").X.site.value_counts().tolist() == [12, 12]


def test_a_converted_file_wins_over_its_original_and_a_fallback_comes_last(load):
    Path("sets").mkdir()
    savemat("sets/glass.mat", {"X": X, "y": Y})
    entry = {"source": "glass.parquet", "fallback": "glass.mat"}
    assert load(entry, data_dir="sets").source == "glass.mat"
    FRAME.to_parquet("sets/glass.parquet")
    for data in entry, {"source": "glass", "prefer_folder": True}:
        assert load(data, data_dir="sets").source == "glass.parquet"


def test_matlab_with_features_in_rows_text_labels_and_subjects(clean, load):
    words = np.array(["no", "yes"], dtype=object)[Y - 1]
    savemat("a.mat", {"X": X.T, "labels": words, "subject": np.arange(24) // 3})
    with pytest.raises(UserError, match="transpose=true"):
        load("a.mat")
    dataset = load("a.mat", transpose=True, cv={"groups": "subject"})
    assert (dataset.digest, dataset.classes) == (clean.digest, ("no", "yes"))
    assert len(set(dataset.protocol.groups)) == 8


def test_a_libsvm_test_file_may_have_other_columns(load):
    Path("train.txt").write_text("1 1:0.5 2:1\n2 2:0.25\n" * 4)
    Path("test.txt").write_text("1 0:7 1:0.75\n2 1:3\n")
    dataset = load("train.txt", test="test.txt")
    assert dataset.X.iloc[[0, 8]].to_numpy().tolist() == [[0, 0.5, 1], [7, 0.75, 0]]


REFUSED = {
    "two.zip": (lambda name: zipped(name, a=CSV, b=CSV), "holds 2 files"),
    "cut.csv.gz": (lambda name: Path(name).write_bytes(gzip.compress(CSV)[:99]), "read as .gz"),
    "new.mat": (lambda name: Path(name).write_bytes(b"MATLAB".ljust(124) + b"\0\2IM"), "v7.3"),
    "two.mat": (lambda name: savemat(name, {"A": X, "B": X, "y": Y}), r"A \(24 x 5\), B"),
    "vectors.npz": (lambda name: np.savez(name, X=X, a=Y, b=Y), "any of a, b.*target="),
    "objects.npz": (lambda name: np.savez(name, X=X, y=Y.astype(object)), "never loaded"),
    "labels.txt": (lambda name: Path(name).write_text("1,2 1:1\n3 1:2\n"), "one numeric label"),
    "wide.svm": (lambda name: Path(name).write_text("1 2000000000:1\n2 1:2\n"), "past the limit"),
    "wide.npz": (lambda name: sparse.save_npz(name, sparse.eye(2, 3_000_000)), "past the limit"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_unusable_file_is_refused_with_the_cause(name, load):
    write, message = REFUSED[name]
    write(name)
    with pytest.raises(UserError, match=message):
        load(name)


def test_the_size_limit_holds_for_what_is_unpacked(load, monkeypatch):
    Path("a.csv.gz").write_bytes(gzip.compress(CSV * 100))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10 * len(CSV))
    with pytest.raises(UserError, match="GB for a file"):
        load("a.csv.gz")


def test_the_settings_of_a_file_follow_its_content():
    for name in "mine", "mine.csv.gz", "mine.mat":
        WRITERS[name](name)
    assert settings_read_by(Path("mine")) == {"encoding"}
    assert {"delimiter", "transpose"} < settings_read_by(Path("mine.csv.gz"))
    assert settings_read_by(Path("mine.mat")) == {"transpose", "labels"}
