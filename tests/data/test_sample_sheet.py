"""Features in rows, and labels in a second file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rsm_bench.errors import UserError

SAMPLES = [f"S{number}" for number in range(24)]
GENES = pd.DataFrame(
    np.random.default_rng(0).normal(size=(7, 24)).round(2),
    index=pd.Index([f"G{number}" for number in range(7)], name="gene"),
    columns=SAMPLES,
)
SHEET = pd.DataFrame(
    {
        "sample": SAMPLES,
        "label": np.resize(["case"] * 2 + ["control"] * 4, 24),
        "subject": [f"P{number // 2}" for number in range(24)],
        "age": np.resize([31.5, 47, 52, 38, 60], 24),
    }
)


@pytest.fixture
def clean(load):
    GENES.T.assign(label=SHEET.label.to_numpy()).to_csv("clean.csv", index=False)
    return load("clean.csv")


@pytest.fixture
def study(load):
    """Load the genes with a shuffled sheet."""

    def study(sheet, genes=GENES, **settings):
        genes.to_csv("genes.csv")
        sheet.sample(frac=1, random_state=0).to_csv("sheet.csv", index=False)
        return load("genes.csv", transpose=True, labels="sheet.csv", **settings)

    return study


LAYOUTS = {
    "plain.csv": lambda name: GENES.to_csv(name),
    "from_r.txt": lambda name: GENES.to_csv(name, sep="\t", index_label=False),
    "symbols.csv": lambda name: GENES.assign(symbol="TP53")[["symbol", *SAMPLES]].to_csv(name),
    "twice.csv": lambda name: GENES.rename({"G1": "G0"}).to_csv(name, index_label=False),
    "names_last.csv": lambda name: GENES.assign(gene=GENES.index).to_csv(name, index=False),
    "no_names.csv": lambda name: GENES.to_csv(name, index=False),
    "wavelengths.csv": lambda name: GENES.set_axis(np.arange(7) / 2 + 400.5).to_csv(name),
    "lower_case.csv": lambda name: GENES.rename(columns=str.lower).to_csv(name),
    "totals.csv": lambda name: GENES.T.assign(Total=GENES.sum()).T.to_csv(name),
    "commas.csv": lambda name: GENES.to_csv(name, sep=";", decimal=","),
    "book.xlsx": lambda name: GENES.to_excel(name),
    "typed.parquet": lambda name: GENES.to_parquet(name),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_samples_are_matched_by_name(name, clean, load):
    LAYOUTS[name](name)
    SHEET[["label", "sample"]][::-1].to_csv("sheet.csv", index=False)
    assert load(name, transpose=True, labels="sheet.csv").digest == clean.digest


def test_a_sheet_without_a_header_or_with_row_numbers(clean, load):
    GENES.T.reset_index().to_csv("rows.csv")
    shuffled = SHEET[["sample", "label"]][::-1].reset_index(drop=True)
    shuffled.to_csv("numbered.csv")
    shuffled.to_csv("bare.csv", header=False, index=False)
    for sheet in "numbered.csv", "bare.csv":
        assert load("rows.csv", labels=sheet).digest == clean.digest


def test_saved_row_numbers_never_stand_in_for_names(load):
    rows = GENES.T.rename_axis("sample").reset_index()
    sheet = SHEET[["sample", "label"]][::-1].reset_index(drop=True)
    rows.to_csv("rows.csv")
    sheet.assign(sample="X" + sheet["sample"]).to_csv("sheet.csv")
    with pytest.raises(UserError, match="Spell the names alike"):
        load("rows.csv", labels="sheet.csv")
    rows.assign(sample=np.arange(24) * 7 + 100).to_csv("rows.csv")
    sheet.assign(sample=[*np.arange(23, 0, -1) * 7 + 100, 999]).to_csv("sheet.csv")
    dataset = load("rows.csv", labels="sheet.csv")
    assert [dataset.classes[code] for code in dataset.y] == SHEET.label[1:].tolist()


def test_numbers_as_names_in_parquet_and_names_in_npz(clean, load):
    GENES.T.set_axis(np.arange(24) * 3).to_parquet("rows.parquet")
    SHEET[["label"]].assign(id=np.arange(24) * 3)[::-1].to_csv("ids.csv", index=False)
    assert load("rows.parquet", labels="ids.csv").digest == clean.digest
    np.savez("arrays.npz", X=GENES, names=SAMPLES, y=np.arange(24) % 2)
    SHEET[["sample", "label"]][::-1].to_parquet("sheet.parquet")
    assert load("arrays.npz", transpose=True, labels="sheet.parquet").digest == clean.digest


@pytest.mark.parametrize("header", [True, False])
def test_labels_without_names_go_by_order_if_they_are_as_many(header, clean, load):
    np.savez("arrays.npz", X=GENES.T)
    SHEET.label.to_csv("labels.txt", index=False, header=header)
    assert load("arrays.npz", labels="labels.txt").digest == clean.digest
    SHEET.label[1:].to_csv("labels.txt", index=False, header=header)
    with pytest.raises(UserError, match="23 rows for 24 samples"):
        load("arrays.npz", labels="labels.txt")


@pytest.mark.parametrize("row", ["class", "diagnosis"])
def test_a_label_row_inside_the_file(row, clean, load):
    header, *genes = GENES.to_csv().splitlines()
    Path("a.csv").write_text("\n".join([header, ",".join([row, *SHEET.label]), *genes]))
    assert load("a.csv", transpose=True).digest == clean.digest


def test_one_sheet_serves_a_file_and_its_test_file(clean, load):
    GENES.iloc[:, :16].to_csv("train.csv")
    GENES.iloc[::-1, 16:].to_csv("test.csv")
    SHEET[["sample", "label"]].to_csv("sheet.csv", index=False)
    dataset = load("train.csv", test="test.csv", transpose=True, labels="sheet.csv")
    assert (dataset.digest, dataset.protocol.train_rows) == (clean.digest, 16)
    assert not any("left out" in note for note in dataset.notes)


def test_the_last_gene_is_not_taken_for_the_label(load):
    GENES.to_csv("genes.csv")
    with pytest.raises(UserError, match=r"labels=FILE.*target="):
        load("genes.csv", transpose=True)


def test_a_sample_that_only_one_file_has_is_named(study):
    dataset = study(SHEET[["sample", "label"]].replace({"S3": "S99"}))
    assert len(dataset.y) == 23
    assert "left out 1 sample not in the labels file: S3" in dataset.notes
    assert "left out 1 sample not in the data file: S99" in dataset.notes


def test_names_that_recur_or_never_match_stop_the_run(study):
    with pytest.raises(UserError, match="labels file has several samples named 'S1'"):
        study(SHEET.replace({"S2": "S1"}))
    with pytest.raises(UserError, match="data file has several samples named 'S1'"):
        study(SHEET, GENES.rename(columns={"S2": "S1"}))
    with pytest.raises(UserError, match="Spell the names alike"):
        study(SHEET.assign(sample="X" + SHEET["sample"]))
    with pytest.raises(UserError, match="they disagree"):
        study(SHEET.assign(twin=SAMPLES[::-1]))


@pytest.mark.parametrize("label", ["label", "diagnosis"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("n_samples", [8, 24])
def test_subjects_in_the_sheet_stop_the_run_until_they_are_groups(label, order, n_samples, study):
    sheet = SHEET[["sample", *["label", "subject"][::order]]].rename(columns={"label": label})
    with pytest.raises(UserError, match=r"fix the label.*cv.groups=subject"):
        study(sheet[:n_samples])
    dataset = study(sheet[:n_samples], cv={"groups": "subject", "folds": 2})
    assert (dataset.target, list(dataset.X)) == (label, list(GENES.index))
    assert len(set(dataset.protocol.groups)) == n_samples // 2


def test_a_column_of_the_sheet_is_a_feature_only_if_a_setting_names_it(study, clean):
    groups = {"groups": "subject"}
    dataset = study(SHEET, cv=groups)
    assert dataset.digest == clean.digest
    assert any(note.startswith("dropped 'age'") for note in dataset.notes)
    for setting in "keep", "always":
        assert study(SHEET, cv=groups, **{setting: "age"}).X.age.tolist() == SHEET.age.tolist()
    assert study(SHEET, cv=groups, nominal="age").nominal[-1]
    by_age = study(SHEET, cv=groups, target="age", task="regression")
    assert (by_age.y.tolist(), by_age.X.shape[1]) == (SHEET.age.tolist(), 7)
