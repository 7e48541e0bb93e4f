from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rsm_bench.data.files.arff import parse_arff
from rsm_bench.errors import UserError

HEADER = """% A comment
@RELATION it's two words
  @attribute 'a count'\tinteger % don't round
@attribute kind{b, 'a'}
@attribute class {no yes}
@DATA
"""
ROWS = {
    "plain": "1.5,a,yes\n?, b ,no\n0,?,yes\n0,b,no\n",
    "quoted": "'1.5','a',\"yes\"\r\n% a comment\r\n?,b,no\r\n0,?,yes\r\n0,b,no\r\n",
    "spaced": "1.5\ta  yes % it's so\n? b,no,\n+0 ? yes\n\n0 b no",
    "empty cells": "1.5,'a',yes\n,b,no\n0,,yes\n0,b,no\n",
    "sparse": "{0 1.5,1 a,2 yes}\n{0 ?}\n{1 ?,2 yes}\n{}\n",
    "equal weights": "1.5,a,yes,{1}\n{0 ?}, {1.0}\n0,?,yes\n{} {1}\n",
}


@pytest.mark.parametrize("style", ROWS)
def test_every_style_of_rows_gives_the_same_data(style, load):
    Path("a.arff").write_bytes((HEADER + ROWS[style]).encode())
    dataset = load("a.arff", cv={"folds": 2})
    expected = {"a count": [1.5, np.nan, 0, 0], "kind": pd.Categorical(["a", "b", None, "b"])}
    pd.testing.assert_frame_equal(dataset.X, pd.DataFrame(expected))
    assert dataset.y.tolist() == [1, 0, 1, 0]


def test_strings_dates_and_backslashes():
    table = parse_arff(
        "@attribute 'it\\'s' string\n@attribute day date 'yyyy-MM-dd HH:mm'\n@data\n"
        r"""'5\% \\ {a,b}\t"\101\u00e9', "2024-01-31 10:00" """
        "\nC:\\x ?\n"
    )
    assert table.names == ["it's", "day"]
    assert table.columns[0].to_pylist() == ['5% \\ {a,b}\t"Aé', "C:\\x"]
    assert table.columns[1].to_pylist() == ["2024-01-31 10:00", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,y\n", "no @data"),
        (HEADER, "no rows"),
        (HEADER + "1,c,yes\n", "'c' is not among"),
        (HEADER + "1,'c',yes\n", "'c' is not among"),
        (HEADER + "one,a,yes\n", "'a count' is numeric, but holds 'one'"),
        (HEADER + "1,a,no\n1,a\n", "line 8: 3 values are declared, and it has 2"),
        (HEADER + "1,'a,no\n", "line 7: the quotation 'a,no is not closed"),
        (HEADER + "{3 1}\n", "index below 3"),
        (HEADER + "1,a,no\n1,b,yes,{2.5}\n", r"weights, from \{1\} to \{2.5\}"),
        ("@attribute bag relational\n@data\n", "'bag' is relational"),
    ],
)
def test_bad_arff_is_refused_with_the_cause(text, message, load):
    Path("a.arff").write_text(text)
    with pytest.raises(UserError, match=message):
        load("a.arff")


def keel(roles):
    header = "@relation r\n@attribute y{u,v}\n@attribute a real[0, 9]\n@attribute b integer [0,9]\n"
    rows = "".join(f"{'uv'[i % 2]}, {i / 4 or '<null>'}, {i % 3}\n" for i in range(20))
    Path("keel.dat").write_text(f"{header}{roles}\n@data\n{rows}")
    return "keel.dat"


def test_keel_names_its_inputs_and_its_output(load):
    dataset = load(keel("@inputs a\n@output y"))
    assert (list(dataset.X), dataset.target) == (["a"], "y")
    assert dataset.X.a.isna().tolist() == [True] + [False] * 19


def test_one_of_several_outputs_must_be_chosen_and_the_others_are_no_features(load):
    with pytest.raises(UserError, match=r"several outputs: y, b.*target="):
        load(keel("@inputs a\n@outputs y, b"))
    assert list(load("keel.dat", target="y").X) == ["a"]


@pytest.mark.parametrize(("n_values", "task"), [(2, "classification"), (30, "regression")])
def test_a_numeric_target_is_a_quantity_unless_it_evidently_codes_classes(n_values, task, load):
    rows = "".join(f"{i / 7},{i % n_values}\n" for i in range(60))
    Path("a.arff").write_text(f"@attribute a real\n@attribute y real\n@data\n{rows}")
    assert load("a.arff").task == task
