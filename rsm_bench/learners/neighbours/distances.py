"""Which distance an estimator measures, and the index that searches a table by it."""

from typing import Any

import numpy as np
from scipy import sparse

from rsm_bench.learners.base import Training
from rsm_bench.learners.neighbours.cosine_index import CosineIndex
from rsm_bench.learners.neighbours.dense_index import DenseIndex
from rsm_bench.learners.neighbours.index import COSINE, EUCLIDEAN, MANHATTAN, Index
from rsm_bench.learners.neighbours.sparse_index import SparseIndex
from rsm_bench.learners.nonzeros import as_exceptions
from rsm_bench.sparsity import is_small

_BY_NAME = {
    "euclidean": EUCLIDEAN, "l2": EUCLIDEAN, "manhattan": MANHATTAN, "cityblock": MANHATTAN,
    "l1": MANHATTAN, "cosine": COSINE,
}  # fmt: skip
_BY_POWER = {1: MANHATTAN, 2: EUCLIDEAN}
_WIDEST_RANGE = 1e3  # between a sparse table's values; beyond it, the large swamp the small


def distance_of(estimator: Any) -> str | None:
    """None for a distance that no index measures."""
    metric = getattr(estimator, "metric", EUCLIDEAN)
    if metric == "minkowski":
        return _BY_POWER.get(estimator.p)
    return _BY_NAME.get(metric) if isinstance(metric, str) else None


def index_for(X: Any, estimator: Any) -> Index:
    metric = distance_of(estimator)
    assert metric is not None
    if sparse.issparse(X) and as_exceptions(X):
        sizes = np.abs(X.data)
        if not is_small(X) or (X.nnz and sizes.max() <= _WIDEST_RANGE * np.median(sizes)):
            return SparseIndex(X, metric)
    return CosineIndex(X) if metric == COSINE else DenseIndex(X, metric)


def shared_index(training: Training, estimator: Any) -> Index:
    return training.shared(
        (Index, distance_of(estimator)), lambda: index_for(training.X, estimator)
    )
