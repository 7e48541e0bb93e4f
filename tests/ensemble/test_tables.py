"""Tables and learners as users bring them."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rsm_bench import NaiveBayes
from rsm_bench import RandomSubspaceClassifier as RSM

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
y = (X[:, 0] + rng.normal(size=200) > 0).astype(int)


def read(cells):
    return pd.read_csv(io.StringIO("grade\n" + "\n".join(cells)), skip_blank_lines=False)


@pytest.mark.parametrize("learner", [None, NaiveBayes()], ids=repr)
@pytest.mark.parametrize(
    "levels", [["1", "2", "3"], ["01", "02", "03"], ["1.50", "2.0", "1e3"], ["TRUE", "FALSE"]]
)
@pytest.mark.parametrize("blank", [[], [""]])
def test_levels_are_found_in_a_file_that_lacks_the_columns_one_word(levels, blank, learner):
    train, later = read([*levels, "X"] * 10), read([*levels, *blank, levels[0]])
    model = RSM(learner, 5, random_state=0).fit(train, np.arange(len(train)) % (len(levels) + 1))
    assert later["grade"].dtype != train["grade"].dtype
    assert model.predict(later)[: len(levels)].tolist() == list(range(len(levels)))


def test_text_in_a_column_that_held_numbers_is_explained():
    with pytest.raises(ValueError, match=r"\['grade'\] held numbers"):
        RSM().fit(read(["1", "2"] * 5), [0, 1] * 5).predict(read(["1", "X"]))


@pytest.mark.parametrize("value", [None, "other"])
@pytest.mark.parametrize(
    "learner", [None, KNeighborsClassifier(60), LogisticRegression(), NaiveBayes()], ids=repr
)
def test_a_value_that_is_neither_of_two_levels_favours_neither(learner, value):
    table, labels = pd.DataFrame({"sex": ["f", "m"] * 100}), [0, 1] * 100
    model = RSM(learner, 300, max_samples=0.5, random_state=0).fit(table, labels)
    assert model.predict_proba(pd.DataFrame({"sex": [value]}))[0, 0] == pytest.approx(0.5, abs=0.1)


def test_polars_text_and_missing_values_give_what_pandas_gives():
    columns = {"size": [*X[1:, 0], None], "town": [*np.where(y[1:], "a", "b").tolist(), None]}
    by_pandas, by_polars = (
        RSM(random_state=0).fit(table, y).predict_proba(table)
        for table in (pd.DataFrame(columns), pl.DataFrame(columns))
    )
    np.testing.assert_array_equal(by_polars, by_pandas)


@pytest.mark.parametrize("form", [pd.Series, dict])
def test_feature_weights_go_by_their_names(form):
    table, weights = pd.DataFrame(X, columns=list("abcd")), {"d": 1.0, "c": 0, "b": 0, "a": 0}
    model = RSM(n_estimators=5, max_features=1, feature_weights=form(weights))
    assert set(np.concatenate(model.fit(table, y).subspaces_)) == {3}
    with pytest.raises(ValueError, match="name each column"):
        model.fit(table.rename(columns={"a": "z"}), y)


def test_an_imputer_later_in_a_pipeline_sees_the_holes():
    holes = X.copy()
    holes[y == 1, 1] = np.nan
    pipeline = make_pipeline(
        StandardScaler(), SimpleImputer(add_indicator=True), LogisticRegression()
    )
    assert RSM(pipeline, 1, max_features=1.0).fit(holes, y).score(holes, y) == 1


def test_a_resampling_pipeline_is_bagged_by_repeating_rows():
    pipeline = make_resampling_pipeline(RandomOverSampler(), LogisticRegression())
    assert RSM(pipeline, 5, max_features=1.0, bootstrap=True).fit(X, y).score(X, y) > 0.65


def test_metadata_routing_changes_nothing_but_the_requests_that_are_made():
    weights = np.random.default_rng(0).uniform(0.01, 10, len(y)) * np.exp(X[:, 0])
    plain = RSM(
        make_pipeline(StandardScaler(), LogisticRegression()), 3, bootstrap=True, random_state=0
    )
    expected = plain.fit(X, y).predict_proba(X)
    with sklearn.config_context(enable_metadata_routing=True):
        np.testing.assert_array_equal(plain.fit(X, y).predict_proba(X), expected)
        steps = StandardScaler(), LogisticRegression(C=0.001, tol=1e-10)
        pipeline = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
        ours = RSM(pipeline, 1, max_features=1.0).fit(X, y, weights).predict_proba(X)
        theirs = pipeline.fit(X, y, sample_weight=weights).predict_proba(X)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_members_vote_with_their_own_threshold():
    learner = FixedThresholdClassifier(LogisticRegression(tol=1e-10), threshold=0.2, pos_label="b")
    labels = np.where(y, "a", "b")
    model = RSM(learner, 3, max_features=1.0).fit(X, labels)
    np.testing.assert_array_equal(model.predict(X), learner.fit(X, labels).predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_ensemble_of_svms_gives_their_mean_decision_values(n_classes):
    labels = y + (n_classes == 3) * (X[:, 1] > 0)
    model = RSM(SVC(tol=1e-9, decision_function_shape="ovo"), 4, random_state=0).fit(X, labels)
    members = [
        SVC(tol=1e-9).fit(X[:, own], labels).decision_function(X[:, own])
        for own in model.subspaces_
    ]
    np.testing.assert_allclose(model.decision_function(X), np.mean(members, axis=0), atol=1e-5)
    assert not hasattr(RSM(), "decision_function")


def test_a_learners_own_random_state_reseeds_its_members_and_keeps_them_apart():
    first, again, other = (
        RSM(
            DecisionTreeClassifier(max_features=1, random_state=state),
            2,
            max_features=1.0,
            random_state=0,
        )
        .fit(X, y)
        .member_predict_proba(X + 0.3)
        for state in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any() and (first[0] != first[1]).any()


class Unsure(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)

    def predict_proba(self, X):
        return np.full((len(X), 2), np.nan)


@pytest.mark.parametrize("voting", ["soft", "hard", "max"])
@pytest.mark.parametrize("learner", [Unsure(), GaussianNB()], ids=repr)
def test_output_that_is_not_finite_is_an_error_on_every_path(learner, voting):
    with pytest.raises(ValueError, match="NaN or infinity"):
        RSM(learner, 3, voting=voting).fit(X * 1e-200, y).predict(X * 1e-200)
