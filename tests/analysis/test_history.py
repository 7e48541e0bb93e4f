from pathlib import Path

import pandas as pd
import pytest
from analysis.simulated import broken, simulate
from commands import QUIET, call

from rsm_bench.analysis import load, markdown_summary
from rsm_bench.errors import UserError
from rsm_bench.results import read_results, write_results


def run_into(folder, *studies):
    """Store the studies as sweeps would, in this order."""
    for day, results in enumerate(studies, start=1):
        results.manifest.update(id=f"{99 - day:012}", created=f"2027-01-{day:02}T00:00:00")
        write_results(results, folder / "studies" / results.manifest["id"])
    write_results(studies[-1], folder)
    return load(folder, studies="all")


def with_model(results, learner):
    results.manifest["models"] = {"classification": {"rsm/tree": {"learner": learner}}}
    return results


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_dataset_added_later_is_reported_with_the_earlier_ones(here):
    sweep = f"run method=[rsm,single] ratio=half L=3 out=o {QUIET}"
    call(f"{sweep} data=[wine,glass] seed=1")
    call(f"{sweep} data=[sonar,glass]")
    assert "also have wine. Add studies=all" in call("report o")
    before = files_of("o")
    output = call("report o studies=all")
    assert before.items() < files_of("o").items()
    assert list(pd.read_csv("o/tables/datasets.csv")["dataset"]) == ["glass", "sonar"]
    combined = pd.read_csv("o/all-studies/tables/datasets.csv")
    assert list(combined["dataset"]) == ["glass", "sonar", "wine"]
    omission = "the dataset glass. A later study has different folds."
    assert omission in output and "Add studies=all" not in output
    assert omission in Path("o/all-studies/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("o studies=all out=o", "Choose another out="),
        ("o studies=all out=o/studies/000000000098", "Choose another out="),
        ("o/studies/000000000098 studies=all", "is one study of"),
        ("o studies=every", "Choose from: latest, all"),
        ("runs:/1 studies=all", "needs results folders"),
    ],
)
def test_a_combined_report_that_cannot_be_honoured_is_refused(words, message, here):
    run_into(here / "o", simulate(["a"]), simulate(["b"]))
    assert message in call(f"report {words}", code=2)


def test_datasets_that_lack_the_latest_metric_are_named(here):
    earlier, latest = (simulate([name], methods=["single"]) for name in "ab")
    latest.scores["mcc"] = 0.5
    latest.manifest["datasets"]["b"]["metric"] = "mcc"
    run_into(here / "o", earlier, latest)
    assert "latest study's metric: a." in call("report o studies=all")
    assert "Not ranked" not in call("report o studies=all metric=accuracy")


def test_the_default_is_the_latest_study(tmp_path):
    assert list(run_into(tmp_path, simulate(["a"]), simulate(["b"])).datasets.index) == ["a", "b"]
    assert list(load(tmp_path).datasets.index) == ["b"]
    with pytest.raises(UserError, match="latest, all"):
        load(tmp_path, studies=True)


def test_of_two_earlier_studies_that_clash_the_later_wins(tmp_path):
    study = run_into(tmp_path, simulate(["a", "b"], folds=2), simulate(["a"]), simulate(["c"]))
    assert study.scores.groupby("dataset")["fold"].nunique().to_dict() == {"a": 3, "b": 2, "c": 3}
    assert "the dataset a. A later study has different folds" in markdown_summary(study)


@pytest.mark.parametrize("failing", ["L < 0", "method == 'rsm'"])
def test_a_model_that_has_changed_loses_its_earlier_scores(failing, tmp_path):
    latest = broken(with_model(simulate(["b"]), "new"), failing)
    study = run_into(tmp_path, with_model(simulate(["a", "b"]), "old"), latest)
    assert set(study.scores.query("dataset == 'a'")["method"]) == {"bagging", "forest", "single"}
    assert ["the model rsm/tree" in omission for omission in study.omissions] == [True]


def test_tuning_by_another_metric_costs_only_the_tuned_configurations(tmp_path):
    earlier, latest = (simulate([name], ratios=["half", "tuned"]) for name in "ab")
    latest.manifest["metric"] = "mcc"
    study = run_into(tmp_path, earlier, latest)
    assert set(study.scores.query("dataset == 'a'")["ratio"]) == {"half", "1"}


def test_a_metric_whose_code_has_changed_loses_its_earlier_values(tmp_path):
    sample = read_results(Path(__file__).parents[1] / "samples/format-2")
    earlier, latest = simulate(["a", "led"]), simulate(["b"])
    for results, code in (earlier, "old"), (latest, "new"):
        results.scores["mine"] = 1.0
        facts = sample.manifest["metrics"]["zero_one_loss"]
        results.manifest["metrics"] = {"mine": facts | {"code": code}}
    earlier.manifest["datasets"]["led"]["metric"] = "mine"
    scores = run_into(tmp_path, earlier, latest).scores.groupby("dataset")
    assert scores[["mine", "accuracy"]].count().T.to_dict("list") == {"a": [0, 12], "b": [12, 12]}


def test_data_that_loaded_later_is_no_longer_listed_as_missing(tmp_path):
    earlier = simulate(["a"])
    earlier.manifest["problems"] = [
        {"source": source, "message": "no such file", "optional": False} for source in "bc"
    ]
    assert "Could not be loaded: c." in repr(run_into(tmp_path, earlier, simulate(["b"])))


def test_a_damaged_earlier_study_is_named_and_stops_no_report(here):
    run_into(here / "o", simulate(["a"]), simulate(["b"]), simulate(["c"], methods=["single"]))
    Path("o/studies/000000000098/manifest.json").write_text("{")
    study = load("o", studies="all")
    assert list(study.datasets.index) == ["b", "c"]
    assert "000000000098 are damaged" in study.omissions[0]
    assert "also have b." in call("report o")
