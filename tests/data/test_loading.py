import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.datasets import load_wine

from rsm_bench.data import DataSettings, load_datasets, portable_entries
from rsm_bench.data.names import BUNDLED, family_of, named_set
from rsm_bench.errors import UserError

# Rows, attributes, classes and missing cells.
CLASSIC = {
    "dna": (3186, 180, 3, 0),
    "letter": (20000, 16, 26, 0),
    "satimage": (6435, 36, 6, 0),
    "shuttle": (58000, 9, 7, 0),
    "sonar": (208, 60, 2, 0),
    "ionosphere": (351, 34, 2, 0),
    "vehicle": (846, 18, 4, 0),
    "vowel": (990, 9, 11, 0),
    "glass": (214, 9, 6, 0),
    "breast-w": (699, 9, 2, 16),
    "vote": (435, 16, 2, 392),
    "soybean": (683, 35, 19, 2337),
    "wdbc": (569, 30, 2, 0),
    "digits": (1797, 64, 10, 0),
    "wine": (178, 13, 3, 0),
}


def save(frame, name):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False)
    return name


def names(**settings):
    return [dataset.name for dataset in load_datasets(DataSettings(**settings))[0]]


def test_the_default_is_every_bundled_set():
    datasets, _ = load_datasets(DataSettings())
    shapes = {d.name: (*d.X.shape, len(d.classes), d.X.isna().sum().sum()) for d in datasets}
    assert shapes == CLASSIC
    assert shapes.keys() == BUNDLED.keys()


def test_cc18_is_pinned_to_72_tasks():
    tasks = named_set("cc18")
    assert len({int(task.removeprefix("task:")) for task in tasks}) == 72


def test_bundled_data_loads_without_the_heavy_libraries():
    code = (
        "import sys; from rsm_bench.data import *; s = DataSettings(data='sonar');"
        "make_splits(load_datasets(s)[0][0], s);"
        "print([name for name in ('sklearn', 'scipy', 'openml') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_redundancy_is_the_mean_absolute_correlation(load):
    correlations = np.abs(np.corrcoef(load_wine().data.T))
    assert load("wine").redundancy == pytest.approx((correlations.sum() - 13) / (13 * 12))


@pytest.mark.parametrize(
    "relatives",
    [
        ["mfeat-pixel", "mfeat-fourier"],
        ["dna", "splice"],
        ["satimage", "satimage-openml", "satellite"],
        ["digits", "optdigits"],
    ],
)
def test_sets_of_the_same_observations_are_one_family(relatives):
    assert len({family_of(name) for name in [*relatives, "sonar"]}) == 2


def test_a_folder_gives_its_tables_and_a_repeat_loads_once(frame):
    for name in ["b.csv", "a.csv", ".hidden.csv", "notes.md"]:
        save(frame, f"mine/{name}")
    assert names(data=["sonar", "mine", "mine/a.csv", "sonar"]) == ["sonar", "a", "b"]


def test_two_files_of_one_stem_need_a_name(frame):
    first, second = save(frame, "one/a.csv"), save(frame[:20], "two/a.csv")
    with pytest.raises(UserError, match=r"Two datasets are named 'a'.*name:NAME"):
        names(data=[first, second])
    datasets, _ = load_datasets(DataSettings(data=[first, {"source": second, "name": "b"}]))
    assert [(d.name, d.family) for d in datasets] == [("a", "a"), ("b", "b")]


def test_bundled_names_win_over_data_dir_unless_told(frame, load):
    save(frame, "mine/sonar.csv")
    assert len(load("sonar", data_dir="mine").y) == 208
    assert len(load({"source": "sonar", "prefer_folder": True}, data_dir="mine").y) == 30
    assert len(load({"source": "glass", "prefer_folder": True}, data_dir="mine").y) == 214


def test_a_name_in_two_folders_is_ambiguous(frame, load):
    save(frame, "one/a.csv")
    save(frame[:20], "two/a.csv")
    with pytest.raises(UserError, match="could be"):
        load("a", data_dir=["one", "two"])


def test_file_settings_leave_bundled_sets_alone(frame):
    mine = save(frame, "mine.csv")
    assert names(data=["sonar", mine], target="label", drop="visits") == ["sonar", "mine"]


def test_an_entry_can_keep_some_classes(load):
    dataset = load({"source": "digits", "classes": [7, 9], "name": "seven-nine"})
    assert (dataset.classes, np.bincount(dataset.y).tolist()) == (("7", "9"), [179, 180])
    assert dataset.family == "digits"


def test_an_absent_optional_entry_is_listed():
    settings = DataSettings(data=[{"source": "colon", "optional": True}, "sonar"])
    (dataset,), (problem,) = load_datasets(settings)
    assert (dataset.name, problem.source, problem.optional) == ("sonar", "colon", True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": "sonnar"}, "Did you mean 'sonar'"),
        ({"data": "./nothing.csv"}, "no file or folder"),
        ({"data": "task:iris"}, "numeric OpenML id"),
        ({"data": {"source": "task:3", "cv": {"folds": 2}}}, "its own target and folds"),
        ({"data": {"source": "classic", "name": "all"}}, "cannot take one name"),
        ({"data": "sonar", "data_dir": "nowhere"}, "not a folder"),
        ({"data": "sonar", "normal_class": "M"}, "needs task=one_class"),
        ({"data": "sonar", "task": "one_class", "normal_class": "X"}, "Choose from: M, R"),
    ],
)
def test_a_mistake_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        names(**settings, openml={"offline": True})


@pytest.mark.parametrize(
    "settings",
    [
        {"data": []},
        {"data": {"source": "sonar", "taget": 1}},
        {"data": {"source": "sonar", "cv": {"folds": 1}}},
        {"data": {"synthetic": "fournorm"}},
        {"train_size": 1.5},
        {"noise": -1},
        {"cv": {"holdout": 0}},
    ],
)
def test_settings_are_validated(settings):
    with pytest.raises(ValidationError):
        DataSettings(**settings)


def test_settings_survive_being_saved():
    settings = DataSettings(data=["sonar", {"source": "a.csv", "drop": []}], drop="x")
    saved = settings.model_dump(mode="json")
    assert saved["data"] == ["sonar", {"source": "a.csv", "drop": []}]
    assert DataSettings(**saved) == settings


def test_portable_entries_hold_no_path_and_load_the_same_data(frame, tmp_path):
    save(frame, "one/a.csv")
    save(frame[:25], "one/b.csv")
    other = {"source": str(tmp_path / save(frame[:20], "two/a.csv")), "name": "c", "drop": 0}
    data = ["sonar", str(tmp_path / "one"), other, {"synthetic": "twonorm", "N": 30}]
    settings = DataSettings(data=data, drop="visits", noise=[0, 2])
    datasets, _ = load_datasets(settings)
    entries = portable_entries(settings, datasets)
    assert "/" not in json.dumps(entries)

    again, _ = load_datasets(DataSettings(data=entries, data_dir=["one", "two"]))
    assert [(d.name, d.digest) for d in again] == [(d.name, d.digest) for d in datasets]

    some, absent = load_datasets(DataSettings(data=entries, data_dir="two"), optional=True)
    assert {dataset.family for dataset in some} == {"sonar", "c", "twonorm(N=30)"}
    assert [(each.source, each.optional) for each in absent] == [("a.csv", True), ("b.csv", True)]
