"""Small files of the kinds that are easily misread."""

from pathlib import Path

import pytest

from rsm_bench.errors import UserError

CASES = Path(__file__).parents[1] / "cases"
NO_YES = ("no", "yes")


@pytest.mark.parametrize(
    ("name", "n_rows", "first_row", "classes"),
    [
        ("id_with_gap.csv", 60, [0.79, 0.84], NO_YES),
        ("na_label.csv", 24, [2.1, 1.46], NO_YES),
        ("total_row.csv", 30, [10.7, 11.6], ()),
        ("libsvm_dense.txt", 30, [0, 0, 1], ("-1", "1")),
        ("libsvm_sparse.txt", 30, [0.13, 0, 0.64], ("-1", "1")),
        ("r_write_table.txt", 30, [0.13, -0.13, 0.64], NO_YES),
        ("spaces_then_tab.data", 30, [0.13, -0.13, 0.64], ("no thing", "yes thing")),
        ("utf16_bom.txt", 30, [0.13, -0.13], NO_YES),
        ("plain.csv.gz", 30, [0.13, -0.13], NO_YES),
        ("keel.dat", 30, [0.13, -0.13, 0.64], NO_YES),
        ("arff_named.txt", 30, [0.13, -0.13], NO_YES),
        ("comment_after_nominal.arff", 30, [0.13, -0.13], NO_YES),
        ("row_comments.arff", 20, [1.44, -0.61], NO_YES),
        ("tabs.arff", 20, [1.02, 0.21], NO_YES),
        ("padded_levels.arff", 20, [1.12, -1.07], NO_YES),
        ("long_list_comment.arff", 20, [0.68, "v1"], NO_YES),
        ("numeric_class.arff", 30, [0.13, -0.13], ()),
    ],
)
def test_a_case_is_read(name, n_rows, first_row, classes, load):
    dataset = load(str(CASES / name))
    assert (len(dataset.y), dataset.classes) == (n_rows, classes)
    assert dataset.X.iloc[0].tolist() == first_row


@pytest.mark.parametrize(
    ("name", "setting", "value", "attributes"),
    [
        ("id_no_header.data", "drop", 0, ["column 1", "column 2"]),
        ("class_first.csv", "target", "class", ["f0", "f1", "f2"]),
        ("header_trailing_comma.csv", "target", "label", ["a", "b", "c"]),
        ("units_in_cells.csv", "nominal", "length", ["length", "b"]),
    ],
)
def test_a_doubtful_case_offers_the_setting_that_settles_it(name, setting, value, attributes, load):
    with pytest.raises(UserError, match=f"{setting}={value}"):
        load(str(CASES / name))
    assert list(load(str(CASES / name), **{setting: value}).X) == attributes


def test_genes_in_rows_with_their_sample_sheet(load):
    genes = load(str(CASES / "genes_in_rows.csv"), transpose=True, labels="genes_sample_sheet.csv")
    assert genes.X.shape == (16, 60)
    assert (genes.X.G0[1], genes.classes[genes.y[1]]) == (2.81, "case")
