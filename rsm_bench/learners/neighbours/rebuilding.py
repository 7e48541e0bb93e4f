"""scikit-learn's neighbour models, made to find the neighbours that a member finds."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.learners.base import Blueprint, Members, Queries
from rsm_bench.learners.neighbours.distances import index_for
from rsm_bench.learners.neighbours.index import COSINE
from rsm_bench.learners.units import Units


class _ExactSearch:
    """Replaces the search by that of an `Index`, in which ties go to the earlier row."""

    n_neighbors: int
    n_features_in_: int

    def fit(self, X: Any, y: Any = None) -> Any:
        self._rows = check_array(X, accept_sparse="csr", dtype=np.float64)
        self._index = index_for(self._rows, self)
        super().fit(X, y)  # type: ignore[misc]
        self._fit_method = "exact"  # with "brute", a classifier can go round `kneighbors`
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """As in scikit-learn: without `X`, each training row's neighbours among the others."""
        check_is_fitted(self)
        depth, rows = n_neighbors or self.n_neighbors, self._rows
        if X is None:
            depth += 1
        else:
            rows = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        if not 0 < depth <= self._rows.shape[0]:
            raise ValueError(f"Cannot find {depth} neighbours among {self._rows.shape[0]} rows.")
        every_column = Members.of([np.arange(self.n_features_in_)])
        [(neighbours, distances)] = self._index.nearest(
            Queries(rows), every_column, 0, [depth], True
        )
        if X is None:
            is_other = neighbours != np.arange(len(neighbours))[:, None]
            is_other[is_other.all(axis=1), -1] = False  # earlier copies crowded the row out
            neighbours = neighbours[is_other].reshape(-1, depth - 1)
            distances = distances[is_other].reshape(-1, depth - 1)
        return (distances / self._index.unit, neighbours) if return_distance else neighbours


class ExactKNeighborsClassifier(_ExactSearch, KNeighborsClassifier):
    """A `KNeighborsClassifier` that breaks ties by row order, and takes any units."""


class ExactKNeighborsRegressor(_ExactSearch, KNeighborsRegressor):
    """A `KNeighborsRegressor` that breaks ties by row order, and takes any units."""


class ExactLocalOutlierFactor(_ExactSearch, LocalOutlierFactor):
    """A `LocalOutlierFactor` that breaks ties by row order, and takes any units."""


_EXACT = {
    KNeighborsClassifier: ExactKNeighborsClassifier,
    KNeighborsRegressor: ExactKNeighborsRegressor,
    LocalOutlierFactor: ExactLocalOutlierFactor,
}


def model_for(table: Any, rows: np.ndarray, blueprint: Blueprint, **changes: Any) -> Any:
    """An unfitted copy of the estimator, with the exact search if its own may disagree.

    `table` and `rows` are those of `Index.table_of`.
    """
    kind, settings = type(blueprint.estimator), blueprint.estimator.get_params() | changes
    # A search tree refuses sparse rows, and the brute search loses digits far from zero.
    if (
        blueprint.is_sparse
        or sparse.issparse(table)
        or _may_tie(table, rows, settings["metric"])
        or Units.ordinary(table)
    ):
        return _EXACT[kind](**settings | {"algorithm": "brute"})
    return kind(**settings)


def _may_tie(table: np.ndarray, rows: np.ndarray, metric: str) -> bool:
    """Distances seldom tie if there is a column in which no two rows agree."""
    drawn_once = table[np.unique(rows, return_index=True)[1]]
    if metric == COSINE and table.shape[1] == 1:
        return True
    return bool((np.diff(np.sort(drawn_once, axis=0), axis=0) == 0).any(axis=0).all())
