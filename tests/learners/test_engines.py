"""Tuned paths against scikit-learn's own estimators, on the same subspaces and rows."""

import numpy as np
import pytest
from engines import PLANS, both_engines, table, words
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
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


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(
    "kind", ["plain", "singular", "nearly singular", "offset", "wide", "classes", "collinear means"]
)
@pytest.mark.parametrize(
    "estimator",
    [LDA(), LDA(tol=0.5), LDA("lsqr", "auto"), LDA("eigen", 0.2), GaussianNB()],
    ids=repr,
)
def test_posteriors_equal_scikit_learns(estimator, kind, plan):
    X, y, new = table(kind)
    ours, theirs = both_engines(RandomSubspaceClassifier, estimator, X, y, **plan)
    # With shrinkage, scikit-learn loses digits on a column that is far from zero.
    origin = X.mean(axis=0) if getattr(estimator, "shrinkage", None) else 0
    np.testing.assert_allclose(
        ours.member_predict_proba(new),
        theirs.fit(X - origin, y).member_predict_proba(new - origin),
        rtol=0,
        atol=1e-6,
    )


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_neighbour_votes_equal_scikit_learns(metric, weights, k, plan):
    X, y, new = table("plain")
    new[:5] = X[:5]
    knn = KNeighborsClassifier(k, weights=weights, algorithm="kd_tree", metric=metric)
    ours, theirs = both_engines(RandomSubspaceClassifier, knn, X, y, **plan)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("kind", ["plain", "singular", "wide"])
@pytest.mark.parametrize(
    "estimator", [Ridge(3.0), LinearRegression(), KNeighborsRegressor(3)], ids=repr
)
def test_regressors_equal_scikit_learns(estimator, kind, plan):
    X, y, new = table(kind)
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
        DecisionTreeClassifier(class_weight={0: 0, 1: 1, 2: 1}),
        OwnTree(),
        KNeighborsClassifier(p=3),
        LDA(solver="lsqr"),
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


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("size", [1e-8, 1e-4, 1e4, 1e8])
def test_least_squares_drops_the_directions_that_scikit_learn_drops(size, plan):
    X, y, new = table("plain")
    X[:, 0], new[:, 0] = X[:, 0] * size, new[:, 0] * size
    ours, theirs = both_engines(RandomSubspaceRegressor, LinearRegression(), X, y, **plan)
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-6)


@pytest.mark.parametrize("plan", [{}, {"replace": True}, {"max_samples": 0.7}, PLANS[-1]])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_cosine_votes_equal_scikit_learns(weights, plan):
    X, y, new = table("plain")
    knn = KNeighborsClassifier(weights=weights, metric="cosine")
    ours, theirs = both_engines(RandomSubspaceClassifier, knn, X, y, **plan)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    "estimator", [MultinomialNB(), MultinomialNB(alpha=0.1, fit_prior=False)], ids=repr
)
def test_word_counts_give_scikit_learns_posteriors(estimator, is_sparse, plan):
    X, y, new = words()
    X, new = (X, new) if is_sparse else (X.toarray(), new.toarray())
    ours, theirs = both_engines(RandomSubspaceClassifier, estimator, X, y, **plan)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-10)
    for name in "feature_count_", "feature_log_prob_", "class_count_", "class_log_prior_":
        found, expected = (getattr(model.estimators_[0], name) for model in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="takes counts"):
        RandomSubspaceClassifier(MultinomialNB()).fit(*table("plain")[:2])


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_sparse_neighbours_vote_as_dense_ones_and_as_their_rebuilt_members(metric, plan):
    X, y, new = words()
    knn = KNeighborsClassifier(weights="distance", metric=metric)
    model = RandomSubspaceClassifier(knn, 20, random_state=0, **plan)
    on_dense = model.fit(X.toarray(), y).member_predict_proba(new.toarray())
    np.testing.assert_allclose(model.fit(X, y).member_predict_proba(new), on_dense, atol=1e-9)
    rebuilt = model.estimators_[3].predict_proba(new[:, model.estimators_features_[3]])
    np.testing.assert_allclose(rebuilt, on_dense[3], atol=1e-9)
