import numpy as np
import pandas as pd
import pytest

from rsm_bench.errors import UserError


def labelled(values):
    x = np.random.default_rng(0).normal(size=120)
    pd.DataFrame({"x": x, "y": np.resize(values, 120)}).to_csv("a.csv", index=False)
    return "a.csv"


def test_a_few_whole_numbers_are_classes_in_numeric_order_and_the_run_says_so(load):
    dataset = load(labelled([10, 2, 1]))
    assert (dataset.task, dataset.classes) == ("classification", ("1", "2", "10"))
    assert dataset.y[:3].tolist() == [2, 1, 0]
    assert "task=regression" in dataset.describe()


def test_many_fractions_are_a_quantity_and_the_run_says_so(load):
    dataset = load(labelled(np.arange(120) / 8))
    assert (dataset.task, dataset.classes) == ("regression", ())
    np.testing.assert_array_equal(dataset.y, np.arange(120) / 8)
    assert "read as regression" in dataset.describe()


@pytest.mark.parametrize("values", [range(30), [0.5, 1.5, 2.5], [100, 250, 900]])
def test_other_numbers_need_the_task(values, load):
    with pytest.raises(UserError, match="task=classification or task=regression"):
        load(labelled(values))
    assert len(load("a.csv", task="classification").classes) == len(values)
    assert load("a.csv", task="regression").y[:3].tolist() == list(values[:3])


def test_regression_on_words_is_refused(load):
    with pytest.raises(UserError, match="needs numbers"):
        load("sonar", task="regression")


def test_a_last_column_of_mostly_different_text_must_be_named_as_the_target(load):
    with pytest.raises(UserError, match="may not be the label"):
        load(labelled([f"town {i}" for i in range(60)]))
    assert len(load("a.csv", target="y").classes) == 60


@pytest.mark.parametrize(
    ("values", "normal", "expected"),
    [
        ([0, 0, 1], None, [0, 0, 1]),
        ([1, 1, -1], None, [0, 0, 1]),
        (["ok", "ok", "bad"], None, [0, 0, 1]),
        ([1, 1, 0], 0, [1, 1, 0]),
        (["a", "b", "c"], ["a", "c"], [0, 1, 0]),
    ],
)
def test_outliers_are_the_minority_or_what_is_not_named_normal(values, normal, expected, load):
    dataset = load(labelled(values), task="outliers", normal_class=normal)
    assert (dataset.task, dataset.y[:3].tolist()) == ("detection", expected)


@pytest.mark.parametrize("values", [[1, 1, 0], ["a", "b"], ["a", "a", "b", "c"]])
def test_outliers_are_not_guessed(values, load):
    with pytest.raises(UserError, match="normal_class="):
        load(labelled(values), task="outliers")
