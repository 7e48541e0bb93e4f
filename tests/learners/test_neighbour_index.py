import numpy as np
import pytest
from engines import words
from scipy.spatial.distance import cdist

from rsm_bench.learners.base import Members, Queries
from rsm_bench.learners.neighbours.cosine_index import CosineIndex
from rsm_bench.learners.neighbours.dense_index import DenseIndex
from rsm_bench.learners.neighbours.sparse_index import SparseIndex

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}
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
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_finds_the_nearest_rows_with_ties_to_the_earliest(metric, kind, n_rows, d, k):
    X = TABLES[kind](np.random.default_rng(d), (n_rows + 203, d + 2))
    train, new, subspace = X[:n_rows], X[n_rows:], np.arange(d)[::-1] + 1
    distances = cdist(new[:, subspace], train[:, subspace], SCIPY_NAMES[metric])
    expected = distances.argsort(axis=1, kind="stable")[:, :k]
    index, members = DenseIndex(train, metric), Members.of([subspace])

    [found] = index.nearest(Queries(new), members, 0, [k], with_distances=True)
    measured = found.distances / index.unit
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
    index, queries = DenseIndex(X[:500], "euclidean"), Queries(X[500:])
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
    [found] = DenseIndex(train, "euclidean").nearest(
        Queries(new), Members.of([np.arange(3)]), 0, [4], True
    )
    expected = np.sort(cdist(new, train), axis=1)[:, :4]
    np.testing.assert_allclose(found.distances, expected, rtol=1e-12)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("kind", ["euclidean", "manhattan", "cosine", "dense cosine"])
def test_inner_products_find_the_nearest_rows_with_ties_to_the_earliest(kind, real, unit):
    train, _, new = (part if part.ndim == 1 else part.toarray() for part in words(real=real))
    train, new, metric = np.vstack([train] * 3), np.vstack([new, train[:90]]), kind.split()[-1]
    rng = np.random.default_rng(0)
    members = Members.of([rng.choice(300, d, replace=True) for d in range(10, 400, 20)])
    index = SparseIndex(train * unit, metric) if kind == metric else CosineIndex(train * unit)
    searches = index.nearest(Queries(new * unit), members, 0, [7] * len(members), True)
    for member, found in enumerate(searches):
        columns = members.columns_of(member)
        distances = cdist(new[:, columns], train[:, columns], SCIPY_NAMES[metric])
        distances = np.nan_to_num(distances, nan=1.0)  # a row of zeros has no direction
        expected = distances.round(9).argsort(axis=1, kind="stable")[:, :7]
        np.testing.assert_array_equal(found.neighbours, expected)
        measured = found.distances / (1 if metric == "cosine" else index.unit * unit)
        np.testing.assert_allclose(measured, np.take_along_axis(distances, expected, 1), atol=1e-9)


def test_one_list_serves_every_k():
    X = np.random.default_rng(0).integers(0, 3, (300, 6)).astype(float)
    index, members = DenseIndex(X[:200], "euclidean"), Members.of([[0, 1, 2], [3, 1, 5]])
    queries, lent = Queries(X[200:]), []
    for k in 3, 1, 9:
        kept = list(index.nearest(queries, members, 0, [k, k], True, deepest=9))
        alone = list(index.nearest(Queries(X[200:]), members, 0, [k, k], True))
        np.testing.assert_array_equal(kept, alone)
        lent.append(queries.seconds_lent)
    assert lent[0] == lent[-1] == pytest.approx(queries.seconds_borrowed / 3)


@pytest.mark.parametrize("k", [1, 40])
@pytest.mark.parametrize("d", [3, 60])
def test_a_code_for_missing_values_makes_the_rough_search_precise(d, k):
    X = np.random.default_rng(0).normal(size=(5200, d))
    assert DenseIndex(X, "euclidean")._points.rough.dtype == np.float32
    X[::3, 0] = 9_999_999
    index = DenseIndex(X[:5000], "euclidean")
    [found] = index.nearest(Queries(X[5000:]), Members.of([np.arange(d)]), 0, [k], True)
    assert index._points.rough.dtype == np.float64
    np.testing.assert_array_equal(found.neighbours, cdist(X[5000:], X[:5000]).argsort()[:, :k])
