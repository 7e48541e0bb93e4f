"""Leaks score at chance, and preprocessing, tuning and damage agree with scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import CASES, QUIET, call, scores
from computing import accuracy, by_hand, computed, planned
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rsm_bench import analysis
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Training
from rsm_bench.sweep.scoring.damage import with_blanks, with_label_noise
from rsm_bench.sweep.scoring.fold import Fold
from rsm_bench.sweep.scoring.preprocessing import Preprocessed
from rsm_bench.sweep.scoring.table import NumericTable

pytestmark = pytest.mark.usefixtures("here")
SELECT = "{_target_:sklearn.feature_selection.SelectKBest,k:%d}"
COMPONENTS = "{_target_:sklearn.decomposition.PCA,n_components:%d}"


def write_noise(n_rows, n_features, n_positive, **columns):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, n_features)).round(3)).add_prefix("x")
    labels = random.permutation(n_rows) < n_positive
    table.assign(**columns, label=np.where(labels, "yes", "no")).to_csv("noise.csv", index=False)


@pytest.mark.parametrize(
    ("honest", "leaking"),
    [
        ("subjects_text.csv cv.groups=subject", "subjects_text.csv drop=subject"),
        ("subjects_numbers.csv cv.groups=unit", "subjects_numbers.csv drop=unit"),
        ("rows_twice.csv", "rows_twice.csv cv.groups=false"),
    ],
)
def test_coin_flips_score_at_chance(honest, leaking):
    line = f"method=rsm ratio=half L=25 cv.repeats=3 data={CASES}/"
    assert accuracy(line + honest) < 0.62
    assert accuracy(line + leaking) > 0.75


def test_vowel_is_tested_on_other_speakers():
    line = "data=vowel method=single learner=knn"
    assert accuracy(line) < 0.62
    assert accuracy(f"{line} cv.groups=false") > 0.95


def test_an_out_of_bag_score_leaves_out_rows_with_a_copy():
    table = pd.read_csv(CASES / "rows_twice.csv")
    table[~table.duplicated() | (table.index % 2 == 0)].to_csv("some.csv", index=False)
    line = "data=some.csv method=bagging L=30 cv.second=out_of_bag"
    honest, leaking = (
        computed(own)[1]["second_score"].mean() for own in (line, f"{line} cv.groups=false")
    )
    assert honest < 0.6 < 0.7 < leaking


class Notices(ClassifierMixin, BaseEstimator):
    """Every feature is the subject, or the time. It notes what it is asked about."""

    questions = []

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0].round()
        return self

    def predict(self, X):
        self.questions.append((self.seen_, X[:, 0].round()))
        return np.zeros(len(X), int)


@pytest.mark.parametrize("role", ["groups", "order"])
@pytest.mark.parametrize(
    "search",
    [
        "method=rsm ratio=tuned L=2 learner=own learners.own={own}",
        "method=weighted_votes ratio=half L=2 learner=own learners.own={own}",
        "method=single learner=own learners.own={own} params.own.unused={{tuned:[0,1]}}",
        "method=own methods.own={own} params.own.unused={{tuned:[0,1]}}",
        "method=own methods.own={{_target_:sklearn.model_selection.GridSearchCV,"
        "estimator:{own},param_grid:{{unused:[0,1]}}}}",
    ],
)
def test_groups_and_times_govern_every_inner_split(search, role):
    units = np.random.default_rng(0).permutation(np.arange(150) % 50)
    marks = {f"x{place}": units + np.arange(150) / 1000 for place in range(3)}
    write_noise(150, 3, 75, **marks, unit=units)
    Notices.questions.clear()
    search = search.format(own=f"{{_target_:{__name__}.Notices}}")
    computed(f"data=noise.csv cv.{role}=unit cv.folds=2 {search}")
    assert len({len(seen) for seen, _ in Notices.questions}) > 2 or role == "groups"
    assert min(len(seen) for seen, _ in Notices.questions) < 70  # an inner fold
    for seen, asked in Notices.questions:
        assert seen.max() < asked.min() if role == "order" else not set(seen) & set(asked)


@pytest.mark.parametrize(
    ("step", "model"), [(SELECT % 5, SelectKBest(k=5)), (COMPONENTS % 3, PCA(3))]
)
def test_preprocessing_equals_a_pipeline(step, model):
    plan, found = computed(f"data=sonar method=single learner=knn preprocess={step}")
    pipeline = make_pipeline(model, StandardScaler(), KNeighborsClassifier(1))
    np.testing.assert_allclose(found["accuracy"], by_hand(plan, pipeline))


def test_selecting_among_noise_stays_at_chance_and_the_ratio_applies_to_what_is_left():
    write_noise(80, 3000, 40)
    _, found = computed(
        f"data=noise.csv preprocess={SELECT % 20} method=rsm learner=lda "
        "ratio=0.25 L=25 cv.repeats=4"
    )
    assert found["accuracy"].mean() == pytest.approx(0.5, abs=0.12)
    assert set(zip(found["d"], found["drawable"], strict=True)) == {(5, 20)}


def test_steps_are_fitted_once_for_each_fold_and_travel_with_the_saved_study():
    Path("counting.py").write_text(
        "from sklearn.decomposition import PCA\n"
        "class Counted(PCA):\n"
        "    def fit_transform(self, X, y=None):\n"
        "        open('fits', 'a').write(f'{len(X)} ')\n"
        "        return super().fit_transform(X)\n"
    )
    Path("step.yaml").write_text("_target_: counting.Counted\nn_components: 6\n")
    line = f"run data=wine learner=knn,lda d=3,9 L=5 {QUIET}"
    call(f"{line} preprocess=step.yaml out=a")
    assert Path("fits").read_text() == "89 89 "
    found = scores("a").query("method == 'rsm'").groupby("ratio")["reason"].max()
    assert found.to_dict() == {"d=3": "", "d=9": "d=9 exceeds the 6 attributes"}
    assert "half" in set(analysis.Scoreboard(analysis.load("a")).folds["ratio"])
    Path("step.yaml").unlink()
    assert " 0 differences" in call("verify a")
    call(f"{line} out=b")
    with pytest.raises(UserError, match="different preprocessing"):
        analysis.load("a", "b")


def preprocessed(line, *steps):
    [plan] = planned(line)
    table = NumericTable.of(plan.dataset)
    given = Training(
        table.values, table.y, table.task, table.classes, nominal=table.attributes.nominal
    )
    return table, Preprocessed(steps, given, table.attributes)


def test_selection_keeps_attributes_whole_and_covariates_go_around_it():
    write_noise(60, 6, 30, ward=np.resize([*"abcd"], 60))
    line = "data=noise.csv feature_groups=[a,a,b,b,c,c,d] always=x5"
    table, after = preprocessed(
        line, StandardScaler(), SelectKBest(lambda X, y: np.arange(9) % 3, k=3)
    )
    assert after.attributes.names == ["x2", "x5", "ward"]
    assert (after.attributes.always, after.attributes.feature_groups.tolist()) == ((1,), [1, 2, 3])
    np.testing.assert_array_equal(after.training.X[:, 1:], table.values[:, 5:])
    np.testing.assert_allclose(after.training.X[:, 0].std(), 1)
    np.testing.assert_allclose(after.transform(table.values), after.training.X)
    with pytest.raises(UserError, match="PCA failed: it makes new features"):
        preprocessed(line, PCA(2))
    table, after = preprocessed("data=noise.csv always=ward", PCA(2))
    assert after.attributes.nominal.tolist() == [False, False, True]
    np.testing.assert_array_equal(after.training.X[:, 2], table.values[:, 6])


@pytest.mark.parametrize("name", ["SMOTE", "RandomOverSampler"])
def test_a_sampler_changes_training_rows_alone_in_inner_folds_too(name):
    sampler = getattr(pytest.importorskip("imblearn.over_sampling"), name)()
    write_noise(200, 5, 30, ward=np.resize([*"abcd"], 200))
    table, after = preprocessed("data=noise.csv", sampler)
    assert np.bincount(after.training.y).tolist() == [170, 170]
    assert set(after.training.X[:, 5]) == {0, 1, 2, 3}
    held_out = np.concatenate([fold.held_out.X[:, 0] for fold in after.inner_folds])
    assert sorted(held_out) == sorted(table.values[:, 0])
    for training, rows in after.inner_folds:
        assert training.y.mean() == 0.5
        assert not {*map(tuple, training.X)} & {*map(tuple, rows.X)}
    _, found = computed(
        f"data=noise.csv preprocess=imblearn.over_sampling.{name} method=rsm ratio=tuned L=9"
    )
    assert found["balanced_accuracy"].mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    "line",
    [
        "method=single learner=knn params.knn.n_neighbors={}",
        "method=own methods.own={{_target_:sklearn.neighbors.KNeighborsClassifier,scale:true}} "
        "params.own.n_neighbors={}",
    ],
)
def test_a_tuned_parameter_is_scikit_learns_choice_on_the_inner_folds(line):
    choices = [1, 5, 15, 500]
    plan, found = computed("data=wdbc " + line.format("{tuned:[1,5,15,500]}"))
    unit = next(iter(plan.units.values()))
    for split, row in zip(plan.splits, found.itertuples(), strict=True):
        fold = Fold(NumericTable.of(plan.dataset), split, 0, plan.scoring)
        training = fold._prepare(unit.procedure).bench.training
        X, y, folds = training.X, training.y, training.folds(3)
        merits = [
            accuracy_score(y, cross_val_predict(KNeighborsClassifier(k), X, y, cv=folds))
            for k in choices
            if k < len(folds[0][0])
        ]
        assert row.chosen == f"n_neighbors={choices[np.argmax(merits)]}"
    for k in set(found["chosen"]):
        fixed, rows = computed("data=wdbc " + line.format(k.split("=")[1]))[1], found["chosen"] == k
        assert found["accuracy"][rows].tolist() == fixed["accuracy"][rows].tolist()


def test_a_parameter_is_tuned_together_with_d_and_stored():
    line = "data=sonar learner=knn ratio=tuned L=9 params.knn.n_neighbors={tuned:[61,1]}"
    call(f"run {line} params.forest.max_depth={{tuned:[1,null]}} {QUIET} out=a")
    found = scores("a")
    assert set(found.query("method != 'forest'")["chosen"]) == {"n_neighbors=1"}
    assert set(found.query("method == 'rsm'")["learner"]) == {"knn(n_neighbors=tuned[61,1])"}
    assert found.query("method == 'forest'")["chosen"].str.startswith("max_depth=").all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("params.tree.max_depth={tuned:3}", "needs a list"),
        ("params.tree.max_depth={tuned:[1,-4]}", "max_depth"),
        ("preprocess=pca", "names no class"),
        ("preprocess=sklearn.svm.SVC", "needs fit_transform"),
        (f"preprocess={SELECT % -1}", "'k' parameter"),
        ("always=0 method=bagging", "always would be ignored"),
        ("feature_groups=[a,b]", "2 labels for 13 attributes"),
        ("label_noise=0.1 task=one_class", "detection has none"),
    ],
)
def test_a_bad_setting_is_refused_before_any_work(line, message):
    with pytest.raises(UserError, match=message):
        planned(f"data=wine {line}")


def test_d_counts_feature_groups_and_their_results_are_kept_apart():
    line = f"run data=wine method=rsm,single ratio=half L=5 {QUIET}"
    call(f"{line} out=a feature_groups=[a,a,a,b,b,b,c,c,c,d,d,d,e] always=12")
    found = scores("a").query("method == 'rsm'")
    assert set(zip(found["d"], found["drawable"], strict=True)) == {(2, 4)}
    assert " 0 differences" in call("verify a")
    call(f"{line} out=b")
    with pytest.raises(UserError, match="different feature groups"):
        analysis.load("a", "b")
    assert " 0 stored" in call(f"{line} out=a")


@pytest.mark.parametrize("classes", [np.arange(3), None])
def test_damage_has_the_exact_share_and_grows_by_addition(classes):
    y = np.arange(200) % 3 if classes is not None else np.arange(200.0)
    given = Training(np.zeros((200, 5)), y, "classification", classes)
    little, much = (with_label_noise(given, share).y for share in (0.1, 0.3))
    assert (np.sum(little != y), np.sum(much != y), np.sum(much != little)) == (20, 60, 40)
    little, much = (np.isnan(with_blanks(given.X, len(given.X), share, 0)) for share in (0.1, 0.3))
    assert (little.sum(), much.sum(), (little & much).sum()) == (100, 300, 100)


def test_damage_reaches_training_labels_and_test_cells_alone():
    line = "data=wine method=single cv.second=training"
    clean, noisy, blank = (
        computed(f"{line} {axis}")[1] for axis in ("", "label_noise=0.25", "test_missing=0.6")
    )
    assert noisy["second_score"].mean() == pytest.approx(0.75, abs=0.01)  # it learns them all
    assert blank["second_score"].eq(1).all()
    assert max(noisy["accuracy"].mean(), blank["accuracy"].mean()) < clean["accuracy"].mean() - 0.1
    assert set(noisy["dataset"]) == {"wine[label_noise=0.25]"}
