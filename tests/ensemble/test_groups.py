"""Rows that belong together, and features that are drawn together."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from rsm_bench import (
    RandomSubspaceClassifier,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
    RaSEClassifier,
)

RANDOM = np.random.default_rng(0)
SUBJECTS = np.repeat(np.arange(40), 5)
X = RANDOM.normal(size=(40, 12))[SUBJECTS] + 0.05 * RANDOM.normal(size=(200, 12))
Y = RANDOM.permutation(np.arange(40) % 2)[SUBJECTS]


class NoticesSubjects(ClassifierMixin, BaseEstimator):
    """Every feature is the subject. It notes whether it is asked about one that it has seen."""

    has_met = []

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0]
        return self

    def predict(self, X):
        self.has_met.append(np.isin(X[:, 0], self.seen_).any())
        return np.zeros(len(X), int)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": "tuned"},
        {"vote_weights": "cv"},
        {"candidates": 2},
        {"estimator": GridSearchCV(NoticesSubjects(), {"unused": [0, 1]}, cv=3)},
    ],
)
def test_every_inner_split_keeps_groups_whole(settings):
    marked = np.tile(SUBJECTS[:, None], 4)
    model = RandomSubspaceClassifier(NoticesSubjects(), 2, random_state=0).set_params(**settings)
    for groups, meets in (None, True), (pd.Series(SUBJECTS).map("s{}".format), False):
        NoticesSubjects.has_met.clear()
        model.fit(marked * 1.0, Y, groups=np.arange(200) if groups is None else groups)
        assert set(NoticesSubjects.has_met) == {meets}


@pytest.mark.parametrize(
    "model",
    [
        RandomSubspaceClassifier(KNeighborsClassifier(1), 20, vote_weights="cv", random_state=0),
        RandomSubspaceRegressor(KNeighborsRegressor(1), 20, vote_weights="cv", random_state=0),
    ],
)
def test_members_that_only_recognise_subjects_or_copies_earn_no_weight(model):
    assert model.fit(X, Y).member_weights_.mean() > 2
    assert model.fit(X, Y, groups=SUBJECTS).member_weights_.mean() < 0.4
    assert model.fit(X[5 * SUBJECTS], Y).member_weights_.mean() < 0.4


def test_groups_arrive_by_metadata_routing():
    model = RandomSubspaceClassifier(KNeighborsClassifier(1), 9, vote_weights="cv", random_state=0)
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            model, X, Y, cv=GroupKFold(2), params={"groups": SUBJECTS},
            return_estimator=True, return_indices=True,
        )  # fmt: skip
    rows = found["indices"]["train"][0]
    expected = model.fit(X[rows], Y[rows], groups=SUBJECTS[rows]).member_weights_
    np.testing.assert_array_equal(found["estimator"][0].member_weights_, expected)


def test_rase_finds_the_true_feature_once_it_leaves_out_whole_subjects():
    with_signal = np.column_stack([Y + 0.45 * np.random.default_rng(1).normal(size=200), X])
    model = RaSEClassifier("knn", 20, candidates=30, max_features=4, random_state=0)
    grouped = model.fit(with_signal, Y, SUBJECTS).feature_importances_[0]
    assert grouped > 0.8 > 0.5 > model.fit(with_signal, Y).feature_importances_[0]


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({}, SUBJECTS[1:], "one label for each of the 200 rows"),
        ({}, np.where(SUBJECTS, SUBJECTS, np.nan), "missing for 5 row"),
        ({"max_features": "tuned"}, np.zeros(200), "too few groups"),
        ({"oob_score": True, "bootstrap": True}, SUBJECTS, "saw its group"),
        ({"feature_groups": [1, 2]}, None, "one label for each of the 12 features"),
        ({"feature_groups": [0, 1] * 6, "max_features": 3}, None, "3 of 2 feature group"),
        ({"always": [12]}, None, "Unknown feature in always"),
        ({"always": list(range(12))}, None, "none to draw"),
    ],
)
def test_bad_groups_are_refused(settings, groups, message):
    with pytest.raises(ValueError, match=message):
        RandomSubspaceClassifier(n_estimators=2, **settings).fit(X, Y, groups=groups)


@pytest.mark.parametrize(
    "kind",
    [RandomSubspaceClassifier, RandomSubspaceRegressor, RandomSubspaceDetector, RaSEClassifier],
)
def test_groups_are_drawn_whole_and_covariates_reach_every_member(kind):
    table = pd.DataFrame(X).add_prefix("f").assign(sex=np.resize(["f", "m", "x"], 200))
    bands = pd.Series(list("abcdabcdaaabc"), table.columns)
    model = kind(n_estimators=30, max_features=2, feature_groups=bands[::-1], always=["sex", 0])
    if kind is RaSEClassifier:
        model.set_params(candidates=3)
    for subspace in model.set_params(random_state=0).fit(table, Y).subspaces_:
        drawn = set(bands.iloc[np.setdiff1d(subspace, [0, 12])])
        assert len(drawn) == 2 or (kind is RaSEClassifier and len(drawn) == 1)
        assert subspace.tolist() == sorted({0, 12, *np.flatnonzero(bands.isin(drawn))})


def test_grouped_members_equal_scikit_learn_on_their_subspaces():
    groups, knn = np.arange(12) % 5, KNeighborsClassifier(7)
    model = RandomSubspaceClassifier(knn, 10, feature_groups=groups, always=3, random_state=0)
    model.fit(X[::2], Y[::2])
    members = [knn.fit(X[::2, own], Y[::2]).predict_proba(X[1::2, own]) for own in model.subspaces_]
    np.testing.assert_allclose(model.predict_proba(X[1::2]), np.mean(members, axis=0))
    assert model.max_features_ == 2


def test_a_group_is_as_likely_as_any_other_whatever_its_size():
    model = RandomSubspaceClassifier(
        n_estimators=900, max_features=1, feature_groups=[0] * 10 + [1, 2], random_state=0
    )
    sizes = [len(own) for own in model.fit(X[:20], np.arange(20) % 2).subspaces_]
    assert sizes.count(10) == pytest.approx(300, abs=45)
