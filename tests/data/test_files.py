"""A messy file gives the data of its clean twin, or a message that names the way out."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rsm_bench import sparsity
from rsm_bench.data import limits
from rsm_bench.errors import UserError


def write(text, name="table.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def with_line(text, position, line):
    lines = text.splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


@pytest.fixture
def clean(frame, load):
    frame.to_parquet("clean.parquet")
    return load("clean.parquet")


def test_a_csv_is_read_value_for_value(frame, load):
    dataset = load(write(csv(frame)))
    types = {"visits": float, "colour": "category"}
    pd.testing.assert_frame_equal(dataset.X, frame.drop(columns="label").astype(types))
    assert [dataset.classes[code] for code in dataset.y] == frame.label.tolist()
    assert dataset.y.dtype == np.int64
    assert (dataset.name, dataset.source) == ("table", "table.csv")
    assert dataset.describe() == (
        "table: 30 rows, 4 attributes (3 numeric, 1 nominal), "
        "target 'label' (3 classes: NA (10), None (10), yes (10))"
    )
    assert pickle.loads(pickle.dumps(dataset)).digest == dataset.digest


TWINS = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "spaces": lambda f: csv(f, sep=" ", na_rep="?").replace(" ?", "   ?"),
    "byte-order mark and CRLF": lambda f: "\ufeff" + csv(f, lineterminator="\r\n"),
    "blank lines": lambda f: "\n" + with_line(csv(f), 4, "\n  \n,,,,") + "\n\n",
    "title": lambda f: "Field survey\nExported on,2024-01-01\n\n" + csv(f),
    "title padded by a spreadsheet": lambda f: "Survey;;;;\n;;;;\n" + csv(f, sep=";"),
    "footer and comment": lambda f: with_line(csv(f), 9, "# checked") + "\nSource: survey\n",
    "padded cells": lambda f: csv(f, sep=";").replace(";", " ; "),
    "trailing delimiter": lambda f: csv(f).replace("\n", ",\n"),
    "no header": lambda f: csv(f, header=False),
    "numbers as names": lambda f: csv(f.set_axis(range(5), axis=1)),
    "years as names": lambda f: csv(f.set_axis([2019, 2020, 2021, "colour", "label"], axis=1)),
    "duplicate names": lambda f: csv(f.rename(columns={"income": "length"})),
    "repeated header": lambda f: csv(f[:10]) + csv(f[10:]),
    "saved index": lambda f: csv(f.set_axis(np.arange(30)[::-1] * 3), index=True),
    "row numbers": lambda f: csv(f.assign(no=range(101, 131))[["no", *f]]),
    "names of rows": lambda f: csv(f.assign(who=[f"p{i}" for i in range(30)])[["who", *f]]),
    "question marks": lambda f: csv(f, na_rep="?"),
    "a word for missing": lambda f: csv(f, na_rep="null"),
    "thousands and a currency": lambda f: csv(f.assign(income=f.income.map("${:,}".format))),
    "typographic minus": lambda f: csv(f).replace("-", "−"),
    "decomposed accent": lambda f: csv(f).replace("ü", "u\u0308", 1),
    "UTF-16 with its mark": lambda f: csv(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "only the header ends in a comma": lambda f: csv(f).replace("\n", ",\n", 1),
    "only the rows end in a comma": lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "R's header, a cell short": lambda f: csv(f, index=True, index_label=False),
    "totals": lambda f: csv(f.assign(no=range(30))[["no", *f]]) + "Total,1,2,3,,x\nMean,1,1,1,,x\n",
    "an id with gaps": lambda f: csv(f.assign(PatientID=np.arange(30) * 7 % 31)[["PatientID", *f]]),
    "rows without a label": lambda f: csv(f) + "1,2,3,green,\n1,2,3,red,?\n",
    "infinite values": lambda f: csv(f.fillna({"length": np.inf})),
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_messy_twin_has_the_same_digest(twin, frame, clean, load):
    assert load(write(TWINS[twin](frame))).digest == clean.digest


def test_the_digest_notices_one_changed_cell(frame, clean, load):
    digests = {clean.digest}
    for column, value in {"length": 9.5, "colour": "grün", "label": "NA"}.items():
        changed = frame.copy()
        changed.loc[0, column] = value
        digests.add(load(write(csv(changed))).digest)
    assert len(digests) == 4


@pytest.mark.parametrize("target", ["LABEL", 0, -5])
def test_the_target_goes_by_name_in_any_case_or_by_position(target, frame, clean, load):
    label_first = frame[["label", *frame.columns[:-1]]]
    assert load(write(csv(label_first)), target=target).digest == clean.digest


def test_a_workbook_with_a_title_and_margins(frame, clean, load):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame([["Survey"]]).to_excel(book, sheet_name="Cover", header=False, index=False)
        frame.to_excel(book, sheet_name="Data", startrow=3, startcol=2)
        book.sheets["Data"]["A1"] = "Field survey"
    assert load("book.xlsx").digest == clean.digest


def test_a_workbook_with_two_tables_needs_a_sheet(frame, clean, load):
    with pd.ExcelWriter("book.xlsx") as book:
        frame[:9].to_excel(book, sheet_name="Pilot")
        frame.to_excel(book, sheet_name="Main")
    with pytest.raises(UserError, match=r"Pilot, Main.*sheet="):
        load("book.xlsx")
    assert load("book.xlsx", sheet="Main").digest == clean.digest


def test_the_index_of_a_parquet_file_is_not_its_label(frame, clean, load):
    frame.set_axis(pd.Index(np.arange(30) % 2, name="batch")).to_parquet("indexed.parquet")
    assert load("indexed.parquet").digest == clean.digest


def test_parquet_keeps_numbered_categories_and_has_blank_text_missing(frame, load):
    frame.astype({"visits": "category"}).fillna({"colour": " "}).to_parquet("typed.parquet")
    assert load("typed.parquet").digest == load(write(csv(frame)), nominal="visits").digest


def test_a_first_row_with_few_values_is_not_taken_for_a_title(frame, load):
    rows = csv(frame[["colour", "length", "income", "visits", "label"]], header=False)
    assert len(load(write("red,,,,yes\n" + rows)).y) == 31


def test_only_evident_identifiers_are_dropped_and_each_is_named(frame, load):
    extra = {"no": range(30), "patient_id": np.arange(30) * 7, "flat": 1, "blank": np.nan}
    name = write(csv(frame.assign(**extra)))
    dataset = load(name, target="label", drop="visits")
    assert list(dataset.X) == ["length", "income", "colour", "flat", "blank"]
    assert dataset.notes == (
        "dropped 'visits' (as asked)",
        "dropped 'no' (it numbers the rows)",
        "dropped 'patient_id' (an id by its name and its values)",
        "no values in 'blank'",
    )
    assert "no" in load(name, target="label", keep="no").X


def test_na_stays_a_category_unless_the_file_uses_it_for_missing_numbers(frame, load):
    dataset = load(write(csv(frame.replace({"colour": {"red": "NA"}}))))
    assert "NA" in dataset.X.colour.cat.categories


def test_na_is_no_class_in_a_file_that_uses_it_for_missing_numbers(frame, load):
    name = write(csv(frame, na_rep="NA"))
    dataset = load(name)
    assert (dataset.classes, len(dataset.y)) == (("None", "yes"), 20)
    assert "NA" in load(name, nominal="label").classes


def test_a_minus_stays_one_of_two_classes(frame, load):
    signs = frame.assign(label=np.resize(["+", "-"], 30))
    assert load(write(csv(signs, na_rep="-"))).classes == ("+", "-")


@pytest.mark.parametrize("mark", [";", "|"])
@pytest.mark.parametrize("header", ["", "a b tags label\n"])
def test_spaces_separate_although_every_row_has_another_mark(mark, header, load):
    rows = [f"{i / 8} {i % 7}.5 {'uv'[i % 2]}{mark}w {'pqq'[i % 3]}\n" for i in range(30)]
    dataset = load(write(header + "".join(rows), "a.txt"))
    assert dataset.X.iloc[1].tolist() == [0.125, 1.5, f"v{mark}w"]


DOUBTFUL_IDS = {
    "when": np.arange(30) ** 2,
    "hospital_number": np.arange(30) * 11 % 31 * 5,
    "id": [3, *np.arange(1, 30) * 3],
}


@pytest.mark.parametrize("name", DOUBTFUL_IDS)
def test_a_column_that_may_be_an_id_is_asked_about(name, frame, clean, load):
    write(csv(frame.assign(**{name: DOUBTFUL_IDS[name]})[[name, *frame]]))
    with pytest.raises(UserError, match=f"drop={name} .* keep={name}"):
        load("table.csv")
    assert load("table.csv", drop=name).digest == clean.digest
    assert name in load("table.csv", keep=name).X


def test_ids_of_subjects_that_recur_are_not_dropped_as_those_of_rows(frame, load):
    dataset = load(write(csv(frame.assign(patient_id=np.arange(30) // 2)[["patient_id", *frame]])))
    assert "patient_id" in dataset.X


def test_a_word_called_label_raises_no_question_before_a_last_column_called_class(frame, load):
    words = frame.rename(columns={"visits": "label", "label": "class"})
    assert load(write(csv(words))).target == "class"


def test_a_category_called_total_stays(load):
    rows = [f"{kind},{i / 4},{'uv'[i % 2]}\n" for i, kind in enumerate(["part", "total"] * 9)]
    assert len(load(write("kind,a,y\n" + "".join(rows))).y) == 18


def test_categories_that_look_alike_are_pointed_out(frame, load):
    dataset = load(write(csv(frame).replace("red", "RED", 1)))
    assert dataset.notes == ("'RED' and 'red' in 'colour' are different categories",)


THOUSANDS = "a;y\n" + "1,234;u\n2,500;v\n" * 5
NUMBERED = "a,y\n" + "0.5,1\n1.5,2\n2.5,None\n" * 5
SETTLED = {
    "decimal": (THOUSANDS, {"decimal": "comma"}, 1.234),
    "decimal=point": (THOUSANDS, {"decimal": "point"}, 1234),
    "header": ("7.5,3,u\n" + "1.5,2,v\n2.5,1,w\n" * 5, {"header": False}, 7.5),
    "encoding": (("größe,y\n" + "1.5,u\n2,v\n" * 5).encode("cp1252"), {"encoding": "cp1252"}, 1.5),
    "missing": ("a,y\n" + "1.5,u\n2,v\n" * 9 + "lost,u\n", {"missing": "lost"}, 1.5),
    "nominal": (NUMBERED, {"nominal": 1}, 0.5),
    "missing=None": (NUMBERED, {"missing": "None"}, 0.5),
    "drop": ("when,a,y\n" + "1,1.5,u\n2,2,v\n" * 9 + "late,2,u\n", {"drop": "when"}, 1.5),
}


@pytest.mark.parametrize("setting", SETTLED)
def test_an_ambiguous_file_names_the_setting_that_settles_it(setting, load):
    text, settings, first_value = SETTLED[setting]
    with pytest.raises(UserError, match=f"^table.csv: .*{setting}"):
        load(write(text))
    assert load("table.csv", **settings).X.iloc[0, 0] == first_value


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "\n \n", "is empty"),
        ("a.csv", "a,b,y\n", "no rows"),
        ("a.csv", "y\nu\nv\nu\n", "one column"),
        ("a.csv", "a,y\n1.5,u\n2,u\n7,u\n", "one class only"),
        ("a.csv", "a,b,y\n1,2,u\n\n1,v\n3,4,v\n", "Line 4 .* 2 cells"),
        ("a.csv", 'a,b,y\n1,2,u\n3,2,v\n1,5,"u\n3,4,v\n3,6,u\n1,1,v\n', "not closed"),
        ("a.parquet", "a,y\n", "cannot be read as .parquet"),
        ("a.xlsx", "a,y\n", "cannot be read as .xlsx"),
        ("a.json", "a,y\n", "not read"),
        ("a.csv", "a,b,y\n" + "".join(f"{i}.5,2,3,u\n" for i in range(9)), "Line 1 .* 3 cells"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(name, text, message, load):
    with pytest.raises(UserError, match=message):
        load(write(text, name))


def test_a_target_that_fits_two_columns_is_refused(frame, load):
    with pytest.raises(UserError, match="target=-5 for 'label' or target=-1"):
        load(write(csv(frame.rename(columns={"length": "label"}))), target="label")


def test_size_limits(frame, load, monkeypatch):
    name = write(csv(frame))
    monkeypatch.setattr(sparsity, "MOST_DENSE_CELLS", 100)
    with pytest.raises(UserError, match="30 rows by 5 columns is past the limit"):
        load(name)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(UserError, match="GB for a file"):
        load(write(b"\xff" * 11))  # reading it would raise another error
