"""scikit-learn's neighbour models, made to find the neighbours that a member finds."""

from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.learners.base import Blueprint, Members, Queries
from rsm_bench.learners.neighbours.index import Index
from rsm_bench.learners.units import Units


class _ExactSearch:
    """Replaces the search by that of `Index`, in which ties go to the earlier row."""

    n_neighbors: int
    n_features_in_: int

    def fit(self, X: Any, y: Any = None) -> Any:
        self._rows = check_array(X, accept_sparse="csr", dtype=np.float64)
        self._index = Index(self._rows)
        return super().fit(X, y)  # type: ignore[misc]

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
        [(neighbours, squares)] = self._index.nearest(Queries(rows), every_column, 0, [depth], True)
        if X is None:
            is_other = neighbours != np.arange(len(neighbours))[:, None]
            is_other[is_other.all(axis=1), -1] = False  # earlier copies crowded the row out
            neighbours = neighbours[is_other].reshape(-1, depth - 1)
            squares = squares[is_other].reshape(-1, depth - 1)
        return (np.sqrt(squares) / self._index.unit, neighbours) if return_distance else neighbours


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


def model_for(table: np.ndarray, rows: np.ndarray, blueprint: Blueprint, **changes: Any) -> Any:
    """An unfitted copy of the estimator, with the exact search if its own may disagree.

    `table` and `rows` are those of `Index.table_of`.
    """
    kind, settings = type(blueprint.estimator), blueprint.estimator.get_params() | changes
    drawn_once = table[np.unique(rows, return_index=True)[1]]
    # Distances seldom tie if there is a column in which no two rows agree.
    may_tie = (np.diff(np.sort(drawn_once, axis=0), axis=0) == 0).any(axis=0).all()
    # A search tree refuses sparse rows, and the brute search loses digits far from zero.
    if may_tie or blueprint.is_sparse or Units.ordinary(table) is not None:
        # With "brute", a classifier can go round `kneighbors`.
        return _EXACT[kind](**settings | {"algorithm": "kd_tree"})
    return kind(**settings)
