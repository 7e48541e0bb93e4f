import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rsm_bench.learners.base import Members, Queries
from rsm_bench.learners.neighbours.index import Index

TABLES = {
    "smooth": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "binary": lambda rng, shape: rng.integers(0, 2, shape).astype(float),
    "huge offset": lambda rng, shape: rng.normal(size=shape) + 1e12,
    "finer than float32": lambda rng, shape: rng.integers(0, 2, shape) + 1e-9 * rng.random(shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-60,
}


@pytest.mark.parametrize("k", [1, 5, 70])
@pytest.mark.parametrize(("n_rows", "d"), [(71, 3), (4000, 1), (4000, 4), (900, 70)])
@pytest.mark.parametrize("kind", TABLES)
def test_finds_the_nearest_rows_with_ties_to_the_earliest(kind, n_rows, d, k):
    X = TABLES[kind](np.random.default_rng(d), (n_rows + 203, d + 2))
    train, new, subspace = X[:n_rows], X[n_rows:], np.arange(d)[::-1] + 1
    distances = cdist(new[:, subspace], train[:, subspace], "sqeuclidean")
    expected = distances.argsort(axis=1, kind="stable")[:, :k]
    index, members = Index(train), Members.of([subspace])

    [found] = index.nearest(Queries(new), members, 0, [k], with_distances=True)
    measured = found.distances / index.unit**2
    np.testing.assert_allclose(measured, np.sort(distances, axis=1)[:, :k], rtol=1e-12)
    [unordered] = index.nearest(Queries(new), members, 0, [k], with_distances=False)
    np.testing.assert_array_equal(np.sort(unordered.neighbours), np.sort(found.neighbours))
    if kind in ("smooth", "ties", "binary"):  # elsewhere distances can differ by the last bit alone
        np.testing.assert_array_equal(found.neighbours, expected)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("kind", TABLES)
def test_members_that_are_searched_together_find_what_they_find_alone(kind, replace):
    rng = np.random.default_rng(0)
    X = TABLES[kind](rng, (603, 150))
    members = Members.of([rng.choice(150, d, replace) for d in (150, 80, 60, 99, 140, 120, 70)])
    index, queries = Index(X[:500]), Queries(X[500:])
    for member, found in enumerate(index.nearest(queries, members, 0, [3] * 7, True)):
        [alone] = index.nearest(queries, members, member, [3], True)
        np.testing.assert_array_equal(found, alone)


@pytest.mark.parametrize("n_rows", [60, 3000])
def test_far_outliers_are_ranked_by_their_true_distances(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 200, 3))
    is_far = rng.random(X.shape) < 0.03
    X[is_far] *= 10.0 ** rng.integers(16, 100, is_far.sum())
    train, new = X[:n_rows], X[n_rows:]
    [found] = Index(train).nearest(Queries(new), Members.of([np.arange(3)]), 0, [4], True)
    expected = np.sort(cdist(new, train, "sqeuclidean"), axis=1)[:, :4]
    np.testing.assert_allclose(found.distances, expected, rtol=1e-12)
