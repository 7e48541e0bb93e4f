"""The scores of a sweep against scikit-learn's on the same folds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import CASES, QUIET, call, scores
from computing import by_hand, computed
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from rsm_bench import analysis
from rsm_bench.results import read_predictions, read_results
from rsm_bench.sweep.scoring.fold import Fold
from rsm_bench.sweep.scoring.table import NumericTable

pytestmark = pytest.mark.usefixtures("here")


def write_patients(n_rows=600, share=0.06):
    """An imbalanced table with numbers, holes and categories."""
    rng = np.random.default_rng(0)
    ill = rng.random(n_rows) < share
    table = pd.DataFrame(rng.normal(size=(n_rows, 5)) + ill[:, None]).add_prefix("x")
    table["x4"] = table["x4"].mask(rng.random(n_rows) < 0.1 + 0.5 * ill)
    table["ward"] = np.where(ill & (rng.random(n_rows) < 0.5), "c", rng.choice([*"abcde"], n_rows))
    table.assign(status=np.where(ill, "ill", "well")).to_csv("patients.csv", index=False)


def test_every_metric_reaches_the_scores_mlflow_and_the_report():
    from mlflow import MlflowClient

    write_patients()
    Path("mine.py").write_text(
        "import rsm_bench\n"
        "def missed(y, said): return ((y == 'ill') & (said != 'ill')).mean()\n"
        "misses = rsm_bench.Metric(missed, higher_is_better=False, title='missed cases')\n"
    )
    line = "run data=patients.csv method=[rsm,single] learner=nb ratio=half L=5 cv.folds=2 out=o"
    output = call(f"{line} metrics=[mcc,f1,mine.misses] predictions=true")
    counts = pd.read_csv("patients.csv")["status"].value_counts()
    assert "ill ({ill}), well ({well})".format(**counts) in output
    assert "always guessing the largest class scores 0.500; positive class: ill" in output
    table = scores("o").set_index(["method", "fold"])
    for fold in read_predictions("o"):
        row, y, said = table.loc[fold.cell["method"], fold.cell["fold"]], fold.y, fold.labels
        assert row["mcc"] == pytest.approx(metrics.matthews_corrcoef(y, said))
        assert row["f1"] == pytest.approx(metrics.f1_score(y, said, pos_label=0))
        assert row["missed"] == pytest.approx(np.mean((y == 0) & (said != 0)))
    runs = MlflowClient(f"sqlite:///{Path('o/mlflow.db').resolve()}").search_runs(["1"])
    assert sum({"mcc", "f1", "missed"} <= run.data.metrics.keys() for run in runs) == 2
    assert "mean balanced accuracy" in Path("o/tables/ranking.csv").read_text()
    assert "MCC,F1,missed cases" in Path("o/tables/per-metric.csv").read_text()
    assert "0 differences" in call("verify o --all")

    Path("mine.py").rename("elsewhere.py")  # a report needs none of the user's code
    call("report o metric=missed")
    assert pd.read_csv("o/tables/ranking.csv")["mean missed cases"].is_monotonic_increasing
    Path("mine.py").write_text(Path("elsewhere.py").read_text().replace(".mean()", ".sum()"))
    assert "0 stored" in call(f"{line} metrics=[mcc,f1,mine.misses] predictions=true report=false")


def test_the_positive_class_can_be_named():
    write_patients()
    line = "data=patients.csv method=single learner=lda metrics=[sensitivity,specificity]"
    usual, turned = (computed(f"{line} {more}")[1] for more in ("", "positive=well"))
    assert usual["sensitivity"].tolist() == turned["specificity"].tolist()
    assert usual["sensitivity"].mean() < 0.8 < turned["sensitivity"].mean()


def test_each_dataset_leads_with_its_own_auto_metric():
    write_patients()
    call(f"run data=[patients.csv,wine] method=single {QUIET} out=o")
    means = scores("o").groupby("dataset")[["accuracy", "balanced_accuracy"]].mean()
    table = analysis.tables.per_dataset(analysis.Scoreboard(analysis.load("o"))).set_index(
        "dataset"
    )
    expected = [means.loc["patients", "balanced_accuracy"], means.loc["wine", "accuracy"]]
    assert table.iloc[:, 0].tolist() == pytest.approx(expected)


def test_on_lopsided_classes_tuning_finds_a_model_that_says_yes():
    write_patients(1500, 0.03)
    line = "data=patients.csv noise=20 method=rsm learner=lda ratio=tuned L=20 cv.folds=2"
    auto, plain = (computed(f"{line} metric={metric}")[1] for metric in ("auto", "accuracy"))
    assert auto["balanced_accuracy"].mean() > max(0.58, plain["balanced_accuracy"].mean())


@pytest.mark.parametrize("folds", [5, 25])
def test_where_a_fold_lacks_a_class_the_repeat_is_pooled(folds):
    line = f"run data={CASES}/three_cases.csv method=[forest,rsm] ratio=half L=10 {QUIET} out=o"
    call(f"{line} cv.folds={folds} cv.repeats=2 metrics=mcc predictions=true")
    table = scores("o")
    assert table["balanced_accuracy"].between(0.4, 0.6).all()
    for (method, repeat), rows in table.groupby(["method", "repeat"]):
        parts = [
            p
            for p in read_predictions("o")
            if (p.cell["method"], p.cell["repeat"]) == (method, repeat)
        ]
        y, labels, ranked = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("y", "labels", "scores")
        )
        assert np.allclose(rows["balanced_accuracy"], metrics.balanced_accuracy_score(y, labels))
        assert np.allclose(rows["roc_auc"], metrics.roc_auc_score(y, ranked[:, 1]))
        assert np.allclose(rows["accuracy"], [np.mean(p.y == p.labels) for p in parts])
    # Equal scores in every fold are no evidence that two methods differ.
    board = analysis.Scoreboard(analysis.load("o"), "roc_auc")
    assert analysis.tables.within_datasets(board)["p"].isna().all()
    assert " 0 to compute" in call(f"{line} cv.folds={folds} cv.repeats=2 metrics=mcc")
    assert scores("o").equals(table)
    assert " 0 differences" in call("verify o --sample 2")


@pytest.mark.parametrize(
    "role",
    [
        "method=cut.yaml",
        "method=single learner=cut.yaml",
        "method=single learner=cut.yaml voting=soft",
    ],
)
def test_a_model_is_scored_on_its_own_predictions(role):
    Path("cut.yaml").write_text(
        "_target_: sklearn.model_selection.FixedThresholdClassifier\nscale: true\n"
        "estimator: {_target_: sklearn.linear_model.LogisticRegression, tol: 1e-8, max_iter: 1000}"
    )
    plan, table = computed(f"data=sonar {role} params.cut.threshold=[0.05,0.9]")
    for threshold in 0.05, 0.9:
        inner = LogisticRegression(tol=1e-8, max_iter=1000)
        model = make_pipeline(
            StandardScaler(), FixedThresholdClassifier(inner, threshold=threshold)
        )
        rows = table[table["learner"] == f"cut(threshold={threshold})"]
        for metric in "accuracy", "roc_auc":
            assert rows[metric].tolist() == pytest.approx(
                by_hand(plan, model, metrics.get_scorer(metric))
            )


def test_an_svm_is_ranked_on_its_decision_values_and_has_no_probabilities():
    plan, table = computed(
        "data=sonar method=[single,rsm] learner=svm ratio=half L=10 metrics=brier"
    )
    expected = by_hand(plan, make_pipeline(StandardScaler(), SVC()), metrics.get_scorer("roc_auc"))
    by_method = table.groupby("method")["roc_auc"]
    assert by_method.get_group("single").tolist() == pytest.approx(expected, abs=0.003)
    assert by_method.mean()["rsm"] > np.mean(expected) - 0.01
    assert table[["log_loss", "brier"]].isna().all(axis=None)


def test_a_rival_gets_the_categories_and_the_holes_if_it_can_take_them():
    write_patients()
    plan, table = computed("data=patients.csv method=boosting L=5")
    expected = by_hand(
        plan, HistGradientBoostingClassifier(max_iter=5), metrics.get_scorer("neg_log_loss")
    )
    assert (-table["log_loss"]).tolist() == pytest.approx(expected)
    assert set(table["columns"]) == set(table["d"]) == {6}
    Path("plain.yaml").write_text("_target_: sklearn.linear_model.LogisticRegression")
    assert set(computed("data=patients.csv method=plain.yaml")[1]["columns"]) == {10}


def test_a_column_without_values_breaks_no_rival():
    write_patients()
    table = pd.read_csv("patients.csv")
    table.insert(0, "empty", np.nan)
    table.insert(1, "rare", ["once", *[None] * (len(table) - 1)])
    table.to_csv("patients.csv", index=False)
    assert computed("data=patients.csv method=boosting L=5")[1]["roc_auc"].min() > 0.6


def test_a_rival_can_pick_columns_by_name():
    write_patients()
    plan, _ = computed("data=patients.csv method=boosting L=1 cv.folds=2")
    encoder = make_column_transformer((OneHotEncoder(), ["ward"]), ("passthrough", ["x0"]))
    model, unit = (
        make_pipeline(encoder, LogisticRegression(tol=1e-8)),
        next(iter(plan.units.values())),
    )
    procedure = replace(unit.procedure, estimator=model, size_parameter=None)
    outcome = Fold(NumericTable.of(plan.dataset), unit.split, 0, unit.scoring).compute(
        procedure, unit.readouts, False
    )
    expected = by_hand(plan, model, metrics.get_scorer("neg_log_loss"))[0]
    assert -outcome.measures[1, "own"]["log_loss"] == pytest.approx(expected, abs=1e-5)


def test_a_rivals_own_random_state_is_kept():
    Path("trees.yaml").write_text(
        "_target_: sklearn.ensemble.ExtraTreesClassifier\nn_estimators: 2"
    )
    table = computed("data=sonar method=trees.yaml params.trees.random_state=[1,2]")[1]
    assert table.groupby("learner")["log_loss"].mean().nunique() == 2


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("tiny_p_values", "method=rsm learner=[nb,knn,lda,logistic] ratio=half"),
        ("tiny_units", "method=[rsm,forest,extra_trees] ratio=half"),
        ("tiny_units", "method=bagging engine=sklearn"),
    ],
)
def test_tiny_values_are_learnt_from(file, line):
    table = computed(f"data={CASES}/{file}.csv {line} L=50")[1]
    assert table.groupby(["method", "learner"])["accuracy"].mean().min() > 0.95


def test_naive_bayes_is_sound_on_categories():
    assert computed("data=dna method=single learner=nb")[1]["accuracy"].mean() > 0.93


@pytest.mark.parametrize("task", ["classification", "regression", "outliers"])
def test_no_built_in_learner_cares_for_units_or_origins(task):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(120, 4)), np.ones(120)])
    target = X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=120)
    labels = [target, 1e12 + 1e7 * target] if task == "regression" else [target > 1] * 2
    tables = X, X * [1e-9, 100, 1e200, 1e-200, 1] + [0, 1.7e9, 0, 0, 1.7e9]
    learners = "tree,extra_tree,knn,lda,nb,logistic,svm,ridge,lof,gaussian"
    rival = "isolation_forest" if task == "outliers" else "boosting"
    found = []
    for values, label in zip(tables, labels, strict=True):
        pd.DataFrame(values).add_prefix("x").assign(label=label).to_csv("mine.csv", index=False)
        line = f"data=mine.csv task={task} method=[rsm,{rival}] learner=[{learners}] ratio=0.6 L=3"
        table = computed(f"{line} cv.folds=2")[1].query("status == 'ok'")
        found.append(table["r2" if task == "regression" else "roc_auc"])
    assert len(found[0]) >= 10
    np.testing.assert_allclose(*found, atol=0.005)


def test_output_that_is_not_finite_fails_its_cells():
    Path("raw.yaml").write_text("_target_: sklearn.naive_bayes.GaussianNB")
    line = f"run data={CASES}/tiny_p_values.csv method=rsm learner=raw.yaml d=1 L=30 {QUIET} out=o"
    assert "NaN or infinity" in call(line, code=1)
    assert set(read_results("o").scores["status"]) == {"failed"}
