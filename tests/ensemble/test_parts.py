"""Samplers and combiners: the user's own, and those that we ship."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import gmean, trim_mean
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import rsm_bench
from rsm_bench import RandomSubspaceClassifier as RSM
from rsm_bench import RandomSubspaceDetector, RandomSubspaceRegressor, Rotation
from rsm_bench.ensemble.combiners.named import COMBINERS

X, Y = load_wine(return_X_y=True)


def window(X, y, d, rng):
    start = rng.integers(X.shape[1] - d + 1)
    return range(start, start + d)


class InTurn:
    def fit(self, X, y):
        self.width, self.next = X.shape[1], 0

    def sample(self, d, rng):
        self.next += 1
        return (self.next + np.arange(d)) % self.width


SAMPLERS = [
    window,
    InTurn(),
    rsm_bench.BalancedSampler(),
    rsm_bench.ExhaustiveSampler(),
    rsm_bench.ClusterSampler(),
]


def listed(model):
    return [subspace.tolist() for subspace in model.subspaces_]


@pytest.mark.parametrize("sampler", [[[0, 3], np.array([5]), {1, 2}, np.arange(13) < 4], *SAMPLERS])
def test_a_samplers_members_are_tuned_and_equal_scikit_learns(sampler):
    model = RSM(LDA(), 4, max_features=3, sampler=sampler, random_state=0).fit(X, Y)
    members = [LDA().fit(X[:, each], Y).predict_proba(X[:, each]) for each in model.subspaces_]
    np.testing.assert_allclose(model.predict_proba(X), np.mean(members, axis=0), atol=1e-6)
    assert model.engine_ == "lda"
    assert listed(pickle.loads(pickle.dumps(model))) == listed(clone(model).fit(X, Y))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_members_depend_on_neither_the_ensembles_size_nor_its_threads(sampler):
    model = RSM(n_estimators=60, max_features=3, sampler=sampler, random_state=0, n_jobs=2)
    many = listed(model.fit(X, Y))
    assert many[:7] == listed(model.set_params(n_estimators=7, n_jobs=1).fit(X, Y))
    assert len({tuple(subspace) for subspace in many}) > 8


def test_a_sampler_sees_attributes_and_cannot_change_them():
    table = pd.DataFrame({"colour": np.resize([*"rgb"], 30), "size": [np.nan, *range(29)]})
    seen = []

    def sampler(X, y, d, rng):
        seen.append(X)
        return [0]

    model = RSM(n_estimators=1, sampler=sampler).fit(table, table["colour"])
    assert np.bincount(seen[0][:, 0].astype(int)).tolist() == [10, 10, 10]
    assert np.isfinite(seen[0]).all() and not seen[0].flags.writeable
    assert model.score(table, table["colour"]) == 1


def test_tuning_fits_the_sampler_again_on_each_inner_fold():
    sizes = set()

    def sampler(X, y, d, rng):
        sizes.add(len(X))
        return window(X, y, d, rng)

    RSM(LDA(), 3, max_features="tuned", sampler=sampler).fit(X[:150], Y[:150])
    assert sizes == {100, 150}


def test_a_samplers_attributes_bring_their_groups_and_the_covariates():
    settings = {"feature_groups": np.arange(13) // 2, "always": [12]}
    model = RSM(n_estimators=2, sampler=[[1, 0, 4], [12]], **settings).fit(X, Y)
    assert listed(model) == [[0, 1, 4, 5, 12], [12]]
    model = RSM(n_estimators=6, max_features=2, sampler=rsm_bench.BalancedSampler(), **settings)
    assert np.bincount(np.concatenate(model.fit(X, Y).subspaces_)).tolist() == [2] * 12 + [6]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sampler": lambda X, y, d, rng: None}, "<lambda> gave None for member 0"),
        ({"sampler": lambda X, y, d, rng: [0.5, 1]}, "whole numbers from 0 to 12"),
        ({"sampler": lambda X, y, d, rng: [13]}, "the position 13"),
        ({"sampler": lambda X, y, d, rng: [-1]}, "the position -1"),
        ({"sampler": lambda X, y, d, rng: []}, "no feature"),
        ({"sampler": lambda X, y, d, rng: [[0], [1, 2]]}, "flat list"),
        ({"sampler": lambda d, rng: [0]}, "not a sampler"),
        ({"sampler": "balanced"}, "not a sampler"),
        ({"sampler": InTurn}, "Give an instance"),
        ({"sampler": [[0], [1]]}, "lists 2 subspaces"),
        ({"sampler": window, "replace": True}, "no `replace`"),
        ({"sampler": window, "feature_weights": "univariate"}, "Leave one out"),
        ({"sampler": window, "max_features": 14}, "exceeds the 13"),
        ({"voting": lambda outputs: outputs.mean(axis=1)}, r"must give shape \(178, 3\)"),
        ({"voting": lambda outputs: None}, "gave None"),
        ({"voting": lambda outputs: outputs[0] - 1}, "negative"),
        ({"voting": lambda outputs: outputs[0] * np.nan}, "NaN"),
        ({"voting": 3}, "not a combiner"),
        ({"voting": "stacking", "vote_weights": "cv"}, "cannot weight"),
    ],
)
def test_a_bad_part_gets_a_clear_error(settings, message):
    with pytest.raises(ValueError, match=message):
        RSM(n_estimators=3, **settings).fit(X, Y).predict(X)


@pytest.mark.parametrize("n_members", [1, 5, 17])
def test_balanced_uses_differ_by_at_most_one(n_members):
    model = RSM(n_estimators=n_members, max_features=(2, 9), sampler=rsm_bench.BalancedSampler())
    assert np.ptp(np.bincount(np.concatenate(model.fit(X, Y).subspaces_), minlength=13)) <= 1


def test_exhaustive_gives_each_subspace_once():
    model = RSM(LDA(), math.comb(13, 3), max_features=3, sampler=rsm_bench.ExhaustiveSampler())
    assert sorted(map(tuple, listed(model.fit(X, Y)))) == list(itertools.combinations(range(13), 3))
    with pytest.raises(ValueError, match="more than 100,000"):
        model.set_params(max_features=13).fit(np.tile(X, 2), Y)


@pytest.mark.parametrize(("n_clusters", "d"), [(None, 4), (4, 8), (4, 3)])
def test_clusters_are_drawn_across(n_clusters, d):
    random = np.random.default_rng(0)
    sources = np.repeat(np.arange(4), [2, 3, 5, 10])
    table = random.normal(size=(178, 4))[:, sources] + 0.2 * random.normal(size=(178, 20))
    sampler = rsm_bench.ClusterSampler(n_clusters)
    model = RSM(n_estimators=80, max_features=d, sampler=sampler, random_state=0)
    subspaces = model.fit(table * random.choice([-1e9, 1e-9], 20), Y).subspaces_
    assert all(np.ptp(np.bincount(sources[each], minlength=4)) <= 1 for each in subspaces)
    assert len(np.unique(subspaces)) == 20


def test_a_function_combines_what_the_members_give():
    def trimmed(outputs):
        return trim_mean(outputs, 0.2, axis=0)

    model = RSM(LDA(), 10, voting=trimmed, random_state=0, n_jobs=2).fit(X, Y)
    expected = trimmed(model.member_predict_proba(X))
    np.testing.assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1)[:, None])
    regressor = RandomSubspaceRegressor(Ridge(), 10, voting=trimmed).fit(X, Y)
    np.testing.assert_allclose(regressor.predict(X), trimmed(regressor.member_predict(X)))
    detector = RandomSubspaceDetector(n_estimators=10, voting=trimmed).fit(X)
    np.testing.assert_allclose(detector.score_samples(X), trimmed(detector.member_scores(X)))


@pytest.mark.parametrize(
    ("name", "oracle"),
    [("soft", np.mean), ("product", gmean), ("max", np.max), ("median", np.median)],
)
def test_a_named_rule_is_a_combiner_like_any_other(name, oracle):
    outputs = np.random.default_rng(0).dirichlet([2, 2, 2], size=(7, 20))
    ours, expected = COMBINERS[name].combine(outputs), oracle(outputs, axis=0)
    np.testing.assert_allclose(
        ours / ours.sum(axis=1)[:, None], expected / expected.sum(axis=1)[:, None]
    )


def test_a_combiner_is_fitted_on_held_out_outputs():
    class Notes:
        def fit(self, outputs, y):
            self.accuracy = (outputs.argmax(axis=2) == y).mean()

        def combine(self, outputs):
            return outputs.mean(axis=0)

    noise = np.random.default_rng(0).permutation(Y)
    model = RSM(KNeighborsClassifier(1), 10, voting=Notes(), random_state=0).fit(X, noise)
    assert model.combiner_.accuracy < 0.45 < 0.99 < model.score(X, noise)
    with pytest.raises(ValueError, match="no stages"):
        list(model.staged_predict(X))


def test_stacking_finds_the_optimum_that_scipy_does():
    random = np.random.default_rng(0)
    y = 1e3 + random.normal(size=60)
    outputs = y + random.normal(size=(5, 60)) * np.arange(1, 6)[:, None] + random.normal(size=60)
    best = minimize(
        lambda weights: np.mean((weights @ outputs - y) ** 2),
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(rsm_bench.Stacking().fit(outputs, y).weights_, best.x, atol=1e-4)


def test_stacking_drops_members_that_know_nothing():
    table, target = load_diabetes(return_X_y=True)
    padded = np.hstack([table, np.random.default_rng(0).normal(size=(442, 5))])
    subspaces = [np.arange(10), [10, 11], [12, 13, 14]]
    model = RandomSubspaceRegressor(Ridge(0.01), 3, sampler=subspaces, voting="stacking")
    assert model.set_params(random_state=0).fit(padded, target).combiner_.weights_[0] > 0.9
    assert RSM(SVC(), 9, voting="stacking", scale=True, random_state=0).fit(X, Y).score(X, Y) > 0.95


def test_rase_is_its_sampler_and_its_vote():
    is_first = Y == 0
    whole = rsm_bench.RaSEClassifier("lda", 15, candidates=20, random_state=0).fit(X, is_first)
    parts = {"sampler": rsm_bench.RaSESampler(20), "voting": rsm_bench.ThresholdVote()}
    assembled = RSM(LDA(), 15, random_state=0, **parts).fit(X, is_first)
    np.testing.assert_array_equal(assembled.predict_proba(X), whole.predict_proba(X))


def test_a_rotation_keeps_distances_and_mixes_only_groups():
    rotation = rsm_bench.Rotation(random_state=0).fit(X, Y)
    matrix = rotation.transform(np.eye(13))
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(13), atol=1e-12)
    assert sorted(np.count_nonzero(matrix, axis=0)) == [1] + [3] * 12
    rotated = rsm_bench.Rotation(13, share=300, random_state=0).fit_transform(X / X.std(axis=0))
    assert np.abs(np.corrcoef(rotated.T) - np.eye(13)).max() < 0.03


@parametrize_with_checks([rsm_bench.Rotation()])
def test_the_rotation_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)


@pytest.mark.parametrize("group_size", [1, 3, 4, 20])
def test_a_rotation_keeps_distances_and_turns_each_group_onto_its_principal_axes(group_size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 10)) @ rng.normal(size=(10, 10))
    rotation = Rotation(group_size, share=20, random_state=0)
    rotated, axes = rotation.fit_transform(X), rotation.transform(np.eye(10))
    np.testing.assert_allclose(axes.T @ axes, np.eye(10), atol=1e-12)
    np.testing.assert_allclose(rotated, X @ axes, atol=1e-10)
    same_group = np.equal.outer(*[np.arange(10) // group_size] * 2)
    assert ((axes != 0).T @ (axes != 0) == same_group).all()
    covariances = np.cov(rotated.T)
    off_axis = (covariances - np.diag(covariances.diagonal()))[same_group]
    assert np.abs(off_axis).max() < 0.02 * covariances.max()
