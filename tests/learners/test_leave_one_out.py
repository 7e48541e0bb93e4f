"""The k-NN that chooses its own k, against scikit-learn's cross-validation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from rsm_bench import RandomSubspaceClassifier
from rsm_bench.learners.base import Members, Training
from rsm_bench.learners.neighbours.leave_one_out import LeaveOneOutLearner, LeaveOneOutNeighbors

CHOICES = [3, 5, 7, 9, 11]
GROUPS = np.repeat(list("abcdefghij"), 4)


def table():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(10) % 2, 4)
    subjects = np.repeat(rng.normal(size=(10, 4)), 4, axis=0)
    return subjects + 0.6 * rng.normal(size=(40, 4)) + 0.7 * y[:, None], y


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
def test_errors_and_k_are_those_of_cross_validation(groups):
    X, y = table()
    subspaces = [np.array([0, 1]), np.array([2, 3, 3]), np.array([1])]
    training = Training(X, y, "classification", np.arange(2), groups=groups)
    errors, chosen = LeaveOneOutLearner(LeaveOneOutNeighbors(), training).errors(
        Members.of(subspaces)
    )
    folds = list(LeaveOneGroupOut().split(X, y, np.arange(40) if groups is None else groups))
    for subspace, fewest, k in zip(subspaces, errors, chosen, strict=True):
        seen = X[:, subspace]
        by_k = [
            (cross_val_predict(KNeighborsClassifier(choice), seen, y, cv=folds) != y).sum()
            for choice in CHOICES
        ]
        assert (fewest, k) == (min(by_k), CHOICES[np.argmin(by_k)])
        model = LeaveOneOutNeighbors().fit(seen, y, groups)
        oracle = KNeighborsClassifier(k).fit(seen, y)
        assert model.n_neighbors_ == k
        assert_allclose(model.predict_proba(seen + 0.1), oracle.predict_proba(seen + 0.1))


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("plan", [{}, {"max_samples": 0.7}, {"bootstrap": True}])
def test_the_tuned_path_gives_the_generic_paths_members(plan, groups):
    X, y = table()
    tuned, generic = (
        RandomSubspaceClassifier(LeaveOneOutNeighbors(), 8, engine=engine, random_state=0, **plan)
        for engine in ("auto", "sklearn")
    )
    expected = generic.fit(X, y, groups=groups).member_predict_proba(X + 0.1)
    assert tuned.fit(X, y, groups=groups).engine_ == "knn"
    assert_allclose(tuned.member_predict_proba(X + 0.1), expected)
    for index, member in enumerate(tuned.estimators_):
        assert member.n_neighbors_ == generic.estimators_[index].n_neighbors_
        assert_allclose(member.predict_proba(X[:, tuned.subspaces_[index]] + 0.1), expected[index])


def test_too_few_rows_outside_a_group_are_refused():
    X, y = table()
    with pytest.raises(ValueError, match="3 of them outside any one group"):
        LeaveOneOutNeighbors().fit(X, y, groups=np.arange(40) < 2)


@parametrize_with_checks([LeaveOneOutNeighbors()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
