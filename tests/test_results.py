import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from commands import QUIET, call
from sklearn.metrics import roc_auc_score

from rsm_bench import analysis
from rsm_bench.errors import UserError
from rsm_bench.results import (
    read_predictions,
    read_results,
    scores_table,
    write_results,
)
from rsm_bench.sizes import ALL, Count, Range, Share

SAMPLE = Path(__file__).parent / "samples/format-1"


def test_format_2_opens_whole(tmp_path):
    folder = SAMPLE.with_name("format-2")
    results = read_results(folder)
    assert results.metrics["zero_one_loss"].higher_is_better is False
    stored = results.scores.set_index(["method", "L", "fold"])
    predictions = list(read_predictions(folder))
    assert len(predictions) == len(stored) == 6
    for fold in predictions:
        row = stored.loc[fold.cell["method"], fold.cell["L"], fold.cell["fold"]]
        assert row["zero_one_loss"] == pytest.approx((fold.labels != fold.y).mean())
        assert row["roc_auc"] == pytest.approx(roc_auc_score(fold.y, fold.scores[:, 1]))
    page = analysis.write_report(analysis.load(folder, SAMPLE), tmp_path)
    assert "MCC" in page.read_text(encoding="utf-8")


def test_a_column_that_the_format_does_not_know_is_kept(tmp_path):
    row = {"dataset": "a", "L": 1, "repeat": 0, "fold": 0, "=mine": 1.0, "remark": "x"}
    write_results(replace(read_results(SAMPLE), scores=scores_table([row])), tmp_path)
    assert read_results(tmp_path).scores.loc[0, ["=mine", "remark"]].tolist() == [1.0, "x"]


def test_format_1_opens_whole(tmp_path):
    results = read_results(SAMPLE)
    assert results.manifest["datasets"]["wine"]["metric"] == "accuracy"
    assert results.manifest["models"]["classification"]["rsm/lda"]["method"] == {"subspaces": True}
    assert results.scores.groupby("status").size().to_dict() == {"ok": 6, "skipped": 6}
    stored = results.scores.set_index(["method", "learner", "L", "fold"])["accuracy"].dropna()
    predicted = {
        tuple(fold.cell[name] for name in stored.index.names): (
            fold.predicted.argmax(axis=1) == fold.y
        ).mean()
        for fold in read_predictions(SAMPLE)
    }
    assert predicted == stored.to_dict()
    assert "wine" in analysis.write_report(analysis.load(SAMPLE), tmp_path).read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("name", ["=1+1", "'quoted", "NA", "007", 'a,"b"\nc', "-", "é<b>&_50%"])
def test_any_name_survives_the_round_trip(name, tmp_path):
    row = {"dataset": name, "L": 1, "repeat": 0, "fold": 0, "accuracy": 0.1 + 0.2}
    results = replace(read_results(SAMPLE), scores=scores_table([row]))
    write_results(results, tmp_path)
    assert read_results(tmp_path).scores.equals(results.scores)


def test_a_newer_or_damaged_folder_is_explained(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "copy")
    (folder / "scores.csv").write_bytes((SAMPLE / "scores.csv").read_bytes()[:900])
    with pytest.raises(UserError, match="damaged"):
        read_results(folder)
    (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="Upgrade"):
        read_results(folder)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda manifest: manifest.pop("format"), "'format' is missing"),
        (lambda manifest: manifest.pop("id"), "manifest.json lacks id"),
        (lambda manifest: manifest.update(datasets=[]), r"datasets cannot be \[\]"),
        (lambda manifest: manifest["datasets"]["sonar"].update(rows="x"), "sonar: rows cannot"),
        (lambda manifest: manifest["datasets"]["sonar"].update(task="x"), "sonar: task cannot"),
        (lambda manifest: manifest["metrics"]["zero_one_loss"].pop("code"), "loss lacks code"),
        (lambda manifest: manifest["problems"].append({}), "problems lacks message"),
        (lambda manifest: manifest["axes"]["ratio"].update(half=-1), "-1 is not a size"),
        (lambda manifest: manifest["axes"]["ratio"].pop("half"), "ratio='half'.*sweep again"),
    ],
)
def test_a_damaged_manifest_names_the_entry_at_fault(damage, cause, tmp_path):
    folder = shutil.copytree(SAMPLE.with_name("format-2"), tmp_path / "copy")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    damage(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=cause):
        analysis.Scoreboard(analysis.load(folder))


def test_a_sweep_stores_the_value_behind_every_label(here):
    grid = "method=[rsm,patches,forest] d=[1,{low:2,high:4}] rows=[auto,30] replace=matched"
    call(f"run data=wine {grid} also=[{{ratio:0.25,replace:true}}] L=2 out=o {QUIET}")
    settings = analysis.Scoreboard(analysis.load("o")).settings
    ratios = {Count(1), Range(Count(2), Count(4)), Share(0.25), ALL}
    assert {setting.ratio for setting in settings} == ratios
    assert {setting.rows for setting in settings} == {ALL, Share(0.5), Count(30)}
    assert {setting.replace for setting in settings} == {False, True, "matched"}
