"""Tuned paths against scikit-learn's own estimators, on the same subspaces and rows."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rsm_bench import (
    KNNDetector,
    RandomSubspaceClassifier,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
)

PLANS = [
    {},
    {"replace": True},
    {"max_features": (1, 1.0)},
    {"max_samples": 0.7},
    {"max_features": 1.0, "bootstrap": True},
]


def table(kind):
    rng = np.random.default_rng(0)
    n_rows, n_columns, n_classes = {"wide": (40, 150, 3), "classes": (400, 20, 40)}.get(
        kind, (200, 12, 3)
    )
    y = np.arange(n_rows + 50) % n_classes
    X = rng.normal(size=(len(y), n_columns)) + 0.4 * rng.normal(size=(n_classes, n_columns))[y]
    if kind == "singular":
        X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 2.0, X[:, 4] - X[:, 5]
    if kind == "nearly singular":  # on either side of LDA's tolerance
        X[:, 1], X[:, 3] = X[:, 0] + 2e-4 * X[:, 1], X[:, 2] + 2e-5 * X[:, 3]
    if kind == "offset":
        X[:, 0], X[:, 1] = X[:, 0] + 1e6, X[:, 1] * 1e5
    if kind == "collinear means":
        for label in range(n_classes):
            X[y == label] += label * 3 - X[:n_rows][y[:n_rows] == label].mean(axis=0)
        X[y == 1, 0] += 1e-4
    return X[:n_rows], y[:n_rows], X[n_rows:]


def both_engines(kind, estimator, X, y, **plan):
    ours, theirs = (
        kind(estimator, 8, engine=engine, random_state=1, **plan).fit(X, y)
        for engine in ("auto", "sklearn")
    )
    assert (ours.engine_ != "sklearn", theirs.engine_) == (True, "sklearn")
    return ours, theirs


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(
    "kind", ["plain", "singular", "nearly singular", "offset", "wide", "classes", "collinear means"]
)
@pytest.mark.parametrize("estimator", [LDA(), LDA(tol=0.5), GaussianNB()], ids=repr)
def test_posteriors_equal_scikit_learns(estimator, kind, plan):
    X, y, new = table(kind)
    ours, theirs = both_engines(RandomSubspaceClassifier, estimator, X, y, **plan)
    np.testing.assert_allclose(
        ours.member_predict_proba(new), theirs.member_predict_proba(new), rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbour_votes_equal_scikit_learns(weights, k, plan):
    X, y, new = table("plain")
    new[:5] = X[:5]
    knn = KNeighborsClassifier(k, weights=weights, algorithm="kd_tree")
    ours, theirs = both_engines(RandomSubspaceClassifier, knn, X, y, **plan)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("estimator", [Ridge(3.0), KNeighborsRegressor(3)], ids=repr)
def test_regressors_equal_scikit_learns(estimator, plan):
    X, y, new = table("plain")
    ours, theirs = both_engines(RandomSubspaceRegressor, estimator, X, y + X[:, 0], **plan)
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-9)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("estimator", [LocalOutlierFactor(10), KNNDetector(3)], ids=repr)
def test_detectors_equal_scikit_learns(estimator, plan):
    X, _, new = table("plain")
    ours, theirs = both_engines(RandomSubspaceDetector, estimator, X, None, **plan)
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=1e-6
    )


def test_a_scaled_pipeline_takes_the_tuned_path():
    X, y, new = table("offset")
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    ours, theirs = both_engines(RandomSubspaceClassifier, pipeline, X, y)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new))


def test_weighted_naive_bayes_equals_scikit_learns():
    X, y, new = table("offset")
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    model = RandomSubspaceClassifier(GaussianNB(), 1, max_features=1.0).fit(X, y, weights)
    expected = GaussianNB().fit(X, y, weights).predict_proba(new)
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-6)


class OwnTree(DecisionTreeClassifier):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(ccp_alpha=0.01),
        DecisionTreeClassifier(class_weight="balanced"),
        OwnTree(),
        KNeighborsClassifier(p=1),
        LDA(solver="lsqr", shrinkage=0.1),
        GaussianNB(priors=np.array([0.2, 0.3, 0.5])),
    ],
    ids=repr,
)
def test_other_settings_take_the_generic_path(estimator):
    X, y, _ = table("plain")
    assert RandomSubspaceClassifier(estimator, 2).fit(X, y).engine_ == "sklearn"


def test_tall_members_keep_their_trees_and_find_scikit_learns_neighbours():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70_000, 8)), rng.normal(size=70_000)
    ours, theirs = both_engines(RandomSubspaceRegressor, KNeighborsRegressor(3), X, y)
    for new in rng.normal(size=(1, 8)), rng.normal(size=(50, 8)):
        np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-12)


@pytest.mark.parametrize("size", [1e6, 1e9, 1e15])
@pytest.mark.parametrize("multiple", [1, 3])
def test_ridge_takes_a_large_column_that_occurs_twice(size, multiple):
    X, y, new = table("plain")
    target = y + X[:, 0]

    def enlarged(rows):
        return np.column_stack([rows[:, 0] * size, rows[:, 0] * size * multiple, rows[:, 1:]])

    model = RandomSubspaceRegressor(Ridge(), 1, max_features=1.0).fit(enlarged(X), target)
    # The penalty on so large a column is nil, as it is on one of size 1e4.
    once = np.append(1e4, np.ones(11))
    expected = Ridge().fit(X * once, target).predict(new * once)
    assert model.engine_ == "ridge"
    np.testing.assert_allclose(model.predict(enlarged(new)), expected, atol=1e-5)
