"""Splits by subject, time, column and test file, and the guards against leaks."""

import numpy as np
import pandas as pd
import pytest
from commands import CASES
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, TimeSeriesSplit

from rsm_bench.data import DataSettings, load_datasets, make_splits
from rsm_bench.errors import UserError


def study(n_rows=120, **columns):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, 4)).round(3)).add_prefix("x")
    label = columns.pop("label", random.choice(["a", "b"], n_rows))
    return table.assign(**columns, label=label)


def split(data, **settings):
    if isinstance(data, pd.DataFrame):
        data.to_csv("study.csv", index=False)
        data = "study.csv"
    settings = DataSettings(data=str(data), **settings)
    [dataset], _ = load_datasets(settings)
    return dataset, make_splits(dataset, settings)


def pairs(splits):
    folds = [(own.train, own.test) if hasattr(own, "test") else own for own in splits]
    return sorted((train.tolist(), test.tolist()) for train, test in folds)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "cv", [{"folds": 4, "repeats": 2}, {"holdout": 0.3}, {"folds": 2, "second": "validation"}]
)
def test_no_subject_is_on_two_sides(cv, seed):
    random = np.random.default_rng(seed)
    subjects = random.integers(20, size=120)
    dataset, splits = split(study(subject=subjects), cv=cv | {"groups": "subject"}, seed=seed)
    assert "subject" not in dataset.X
    for own in splits:
        sides = [
            set(subjects[rows])
            for rows in (own.train, own.test, own.validation)
            if rows is not None
        ]
        assert all(sides)
        assert sum(map(len, sides)) == len(set(subjects))


def test_grouped_folds_are_stratified_and_differ_between_repeats():
    subjects = np.repeat(np.arange(30), 4)
    table = study(subject=subjects, label=np.where(subjects < 5, "ill", "well"))
    dataset, splits = split(table, cv={"groups": "subject", "repeats": 2})
    assert [np.count_nonzero(dataset.y[own.test] == 0) for own in splits] == [4] * 10
    assert pairs(splits[:5]) != pairs(splits[5:])


def test_all_folds_leave_out_each_subject_or_row():
    subjects = np.arange(120) % 9
    _, splits = split(study(subject=subjects), cv={"groups": "subject", "folds": "all"})
    assert pairs(splits) == pairs(LeaveOneGroupOut().split(subjects, groups=subjects))
    _, splits = split(study(20), cv={"folds": "all"})
    assert [own.test.tolist() for own in splits] == [[row] for row in range(20)]


def test_a_column_gives_the_folds():
    folds = np.arange(120) % 4 - 1
    dataset, splits = split(study(part=folds), cv={"column": "part"})
    assert pairs(splits) == pairs(PredefinedSplit(folds).split())
    assert "part" not in dataset.X
    _, [only] = split(study(part=["Train"] * 100 + ["test"] * 20), cv={"column": "part"})
    assert only.test.tolist() == list(range(100, 120))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
def test_folds_in_time_are_scikit_learns_whatever_the_order_of_the_rows(form):
    days = np.random.default_rng(0).permutation(120)
    dates = (pd.Timestamp("2020-11-01") + pd.to_timedelta(days, "D")).strftime(form)
    _, splits = split(study(day=dates), cv={"order": "day"})
    in_days = [(np.sort(days[own.train]), np.sort(days[own.test])) for own in splits]
    assert pairs(in_days) == pairs(TimeSeriesSplit(5).split(days))


def test_rows_of_one_time_stay_together_and_a_subject_does_not_return():
    times, subjects = np.arange(120) // 7, np.arange(120) // 5
    _, splits = split(study(t=times, s=subjects), cv={"order": "t", "groups": "s", "folds": 3})
    for own in splits:
        assert times[own.train].max() < times[own.test].min()
        assert not set(subjects[own.train]) & set(subjects[own.test])


def test_a_test_file_is_matched_by_its_column_names():
    table = study(colour=np.resize(["red", "green", "blue"], 120))
    table[80:].iloc[:, ::-1].to_csv("later.csv", index=False)
    dataset, [only] = split(table[:80], test="later.csv")
    assert only.test.tolist() == list(range(80, 120))
    assert dataset.X["colour"].tolist() == table["colour"].tolist()
    np.testing.assert_array_equal(dataset.X["x0"], table["x0"])


@pytest.mark.parametrize(
    ("columns", "cv", "message"),
    [
        ({"s": np.arange(120) % 3}, {"groups": "s"}, "3 groups are too few for cv.folds=5"),
        ({"s": [None] + [1, 2] * 59 + [3]}, {"groups": "s"}, "empty in data row 1"),
        ({"s": np.arange(120) % 9}, {"groups": "z"}, "cv.groups"),
        ({"s": np.arange(120) % 9}, {"groups": "s", "second": "out_of_bag"}, "saw their group"),
        (
            {"s": np.arange(120) % 9, "f": np.arange(120) % 2},
            {"groups": "s", "column": "f"},
            "both sides",
        ),
        ({"t": np.resize(["01/02/2020", "02/01/2020"], 120)}, {"order": "t"}, "day or the month"),
    ],
)
def test_a_design_that_cannot_hold_is_refused(columns, cv, message):
    with pytest.raises(UserError, match=message):
        split(study(**columns), cv=cv)


@pytest.mark.parametrize(("name", "column"), [("text", "subject"), ("numbers", "unit")])
def test_a_column_of_subjects_stops_the_run_until_it_is_given_a_part(name, column):
    path = CASES / f"subjects_{name}.csv"
    with pytest.raises(UserError, match=f"cv.groups={column}.*drop={column}.*keep={column}"):
        split(path)
    assert column not in split(path, cv={"groups": column})[0].X
    assert column not in split(path, drop=column)[0].X
    assert column in split(path, keep=column)[0].X


def test_subjects_that_fix_a_target_stop_the_run():
    subjects = np.repeat(np.arange(30), 4)
    ages = np.random.default_rng(1).uniform(20, 80, 30).round(2)
    with pytest.raises(UserError, match="groups=batch"):
        split(study(batch=subjects, label=ages[subjects]))


def test_a_measurement_that_fixes_the_label_is_a_feature():
    ages = np.random.default_rng(1).integers(20, 60, 120)
    assert "age" in split(study(age=ages, label=np.where(ages > 40, "old", "young")))[0].X


def test_copies_stay_in_one_fold_unless_the_user_opts_out():
    def n_parted(**settings):
        dataset, splits = split(CASES / "rows_twice.csv", **settings)
        rows = dataset.X.apply(tuple, axis=1)
        return sum(rows[own.test].isin(set(rows[own.train])).sum() for own in splits)

    assert n_parted() == n_parted(cv={"holdout": 0.3}) == 0
    assert n_parted(cv={"groups": False}) > 100


def test_rows_that_coincide_are_only_counted():
    dataset, splits = split("vote")
    assert "93 rows equal to another" in dataset.describe()
    assert splits[0].groups is None


def test_a_measurement_that_a_rare_class_has_few_values_of_is_a_feature():
    counts = np.random.default_rng(1).integers(40, size=240)
    table = study(240, count=counts, label=np.where(np.isin(counts, [9, 30]), "ill", "well"))
    assert "count" in split(table)[0].X
    with pytest.raises(UserError, match="groups=count"):
        split(table.sort_values("count"))
