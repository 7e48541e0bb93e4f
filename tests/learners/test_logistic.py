"""Logistic members against scikit-learn run to a tight tolerance, and against its stopping rule."""

import numpy as np
import pytest
from engines import PLANS, table, words
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from rsm_bench import RandomSubspaceClassifier

EXACT = {"solver": "newton-cg", "tol": 1e-11, "max_iter": 1000}


def ensemble(estimator, X, y, weights=None, n_members=4, **plan):
    model = RandomSubspaceClassifier(estimator, n_members, random_state=1, **plan)
    return model.fit(X, y, sample_weight=weights)


def assert_matches_exact(estimator, X, y, new, atol, weights=None, **plan):
    ours = ensemble(estimator, X, y, weights, **plan)
    exact = clone(estimator).set_params(**EXACT)
    theirs = ensemble(exact, X, y, weights, engine="sklearn", **plan)
    assert (ours.engine_, theirs.engine_) == ("logistic", "sklearn")
    np.testing.assert_allclose(
        ours.member_predict_proba(new), theirs.member_predict_proba(new), rtol=0, atol=atol
    )


@pytest.mark.filterwarnings("ignore:.*line search", "ignore:.*Line Search")
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("two_classes", [False, True])
@pytest.mark.parametrize("kind", ["plain", "singular", "wide", "words"])
def test_a_tight_tolerance_gives_the_exact_model(kind, two_classes, plan):
    X, y, new = words() if kind == "words" else table(kind)
    y = y == 1 if two_classes else y
    assert_matches_exact(LogisticRegression(tol=1e-10), X, y, new, 1e-5, **plan)


@pytest.mark.parametrize("kind", ["plain", "wide", "words"])
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"class_weight": {"a": 5, "b": 1, "c": 0.5}},
        {"fit_intercept": False},
        {"C": 0.01},
    ],
    ids=repr,
)
def test_settings_and_weights_are_honoured(settings, kind):
    X, y, new = words() if kind == "words" else table(kind)
    y = np.array(["c", "a", "b"])[np.where(np.arange(len(y)) % 5, y, 0)]
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    estimator = LogisticRegression(tol=1e-10, **settings)
    assert_matches_exact(estimator, X, y, new, 1e-5, weights, bootstrap=True)


def test_a_member_that_lacks_classes_gives_them_no_probability():
    X, y, new = table("classes")
    assert_matches_exact(LogisticRegression(tol=1e-10), X, y, new, 1e-5, max_samples=30)


@pytest.mark.parametrize("kind", ["plain", "wide", "classes", "words", "unscaled"])
def test_each_member_meets_scikit_learns_stopping_rule(kind):
    X, y, _ = words() if kind == "words" else table(kind)
    if kind == "unscaled":
        X = X * np.logspace(-2, 2, X.shape[1]) + 10
    model = ensemble(LogisticRegression(), X, y, replace=True)
    X = X.toarray() if sparse.issparse(X) else X
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        residuals = member.predict_proba(X[:, columns]) - np.eye(y.max() + 1)[y]
        gradient = (residuals.T @ X[:, columns] + member.coef_) / len(y)
        assert max(np.abs(gradient).max(), np.abs(residuals.mean(axis=0)).max()) <= 1e-4


@pytest.mark.filterwarnings("ignore:.*line search", "ignore:.*Line Search")
@pytest.mark.parametrize("kind", ["plain", "wide", "words"])
@pytest.mark.parametrize("C", [1, 1000])
def test_the_default_tolerance_ends_as_near_the_exact_model_as_in_scikit_learn(C, kind):
    X, y, new = words() if kind == "words" else table(kind)
    ours, theirs, exact = (
        ensemble(LogisticRegression(C=C, **settings), X, y, engine=engine).member_predict_proba(new)
        for engine, settings in [("auto", {}), ("sklearn", {}), ("sklearn", EXACT)]
    )
    assert np.abs(ours - exact).mean() < max(np.abs(theirs - exact).mean(), 1e-3)


def test_a_member_depends_on_neither_its_batch_nor_the_threads():
    X, y, new = table("plain")
    few = ensemble(LogisticRegression(), X, y, n_members=3).member_predict_proba(new)
    many = ensemble(LogisticRegression(), X, y, n_members=40, n_jobs=2).member_predict_proba(new)
    np.testing.assert_array_equal(few, many[:3])


@pytest.mark.parametrize(
    "settings",
    [{"max_iter": 5}, {"solver": "liblinear"}, {"C": np.inf}, {"l1_ratio": 1, "solver": "saga"}],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_other_settings_take_the_generic_path(settings):
    X, y, _ = table("plain")
    assert ensemble(LogisticRegression(**settings), X, y == 1).engine_ == "sklearn"
