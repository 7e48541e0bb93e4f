import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.dummy import DummyClassifier

from rsm_bench import RandomSubspaceClassifier
from rsm_bench.ensemble.counts import count_of
from rsm_bench.ensemble.draw import RowDraw


def subspaces(n_members, n_attributes=20, max_features=1.0, **settings):
    model = RandomSubspaceClassifier(
        DummyClassifier(), n_members, max_features=max_features, random_state=0, **settings
    )
    model.fit(np.zeros((2, n_attributes)), [0, 1])
    return [subspace.tolist() for subspace in model.subspaces_]


def test_a_share_is_rounded_down_in_exact_arithmetic():
    for total in range(1, 300):
        for percent in range(1, 101):
            assert count_of(percent / 100, total) == max(1, percent * total // 100)


@pytest.mark.parametrize("replace", [False, True])
def test_every_attribute_is_equally_likely_and_sizes_are_nested(replace):
    large, small = (subspaces(2000, max_features=d, replace=replace) for d in (9, 4))
    assert [own[:4] for own in large] == small
    assert chisquare(np.bincount(np.ravel(large))).pvalue > 0.001
    assert any(len(set(own)) < 9 for own in large) == replace


def test_matched_keeps_the_distinct_attributes_of_the_draw_with_replacement():
    repeated, matched = (subspaces(500, 100, replace=mode) for mode in (True, "matched"))
    assert [list(dict.fromkeys(own)) for own in repeated] == matched
    assert np.mean([len(own) for own in matched]) == pytest.approx(100 * (1 - 0.99**100), abs=0.5)


def test_sizes_can_vary_by_member():
    assert {len(own) for own in subspaces(200, max_features=(3, 0.3))} == {3, 4, 5, 6}
    assert [len(own) for own in subspaces(3, max_features=[1, 0.5, 7])] == [1, 10, 7]


@pytest.mark.parametrize("replace", [False, True])
def test_weighted_draws_match_numpys(replace):
    weights, rng = np.array([0, 1, 2, 3, 14]), np.random.default_rng(0)
    ours = subspaces(5000, 5, max_features=2, replace=replace, feature_weights=weights)
    theirs = [rng.choice(5, 2, replace, weights / 20) for _ in range(5000)]
    np.testing.assert_allclose(np.bincount(np.ravel(ours)), np.bincount(np.ravel(theirs)), atol=150)
    assert 0 not in np.ravel(ours)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_every_row_is_equally_likely(bootstrap):
    counts = RowDraw.of((10, 0.4), 50, bootstrap, seed=0).counts(np.arange(2000))
    assert set(counts.sum(axis=1)) == set(range(10, 21))
    assert (counts.max() > 1) == bootstrap
    assert chisquare(counts.sum(axis=0)).pvalue > 0.001
