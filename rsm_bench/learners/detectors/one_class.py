"""Two simple one-class models, and the tuned path for detectors that use neighbours.

Members of a detector give anomaly scores: higher is stranger. Their `training_scores`, shaped
(members, 2, rows) and NaN for rows not drawn, score each training row first with itself left
out (where that can be done), then as if it were new.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.base import Fitted, Learner, Members, Queries, Training, only_changes
from rsm_bench.learners.neighbours.candidates import Found
from rsm_bench.learners.neighbours.index import Index
from rsm_bench.learners.neighbours.learner import SEARCH_SETTINGS, is_euclidean
from rsm_bench.learners.units import Units

_FARTHEST = 1e300  # the distance between two finite rows can overflow


class ThresholdedDetector(OutlierMixin, BaseEstimator):
    """scikit-learn's outlier conventions, given `score_samples` and `offset_`."""

    offset_: float

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for outliers, 1 for inliers."""
        return np.where(self.decision_function(X) < 0, -1, 1)


class KNNDetector(ThresholdedDetector):
    """Scores a row by minus the distance to its `n_neighbors`-th nearest training row."""

    def __init__(self, n_neighbors: int = 5, contamination: float = 0.1) -> None:
        self.n_neighbors = n_neighbors
        self.contamination = contamination

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, ensure_min_samples=2)
        self.search_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(X) - 1)).fit(X)
        self.training_scores_ = -self.search_.kneighbors()[0][:, -1]
        self.offset_ = np.quantile(self.score_samples(X), self.contamination)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return -self.search_.kneighbors(validate_data(self, X, reset=False))[0][:, -1]


class GaussianDetector(ThresholdedDetector):
    """Scores a row by minus its Mahalanobis distance from the training rows.

    `shrinkage` pulls the correlations towards zero, which keeps the covariance invertible.
    """

    def __init__(self, shrinkage: float = 0.01, contamination: float = 0.1) -> None:
        self.shrinkage = shrinkage
        self.contamination = contamination

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64)
        self._units = Units.standard(X)
        standard = self._units.transform(X)
        shrunk = (1 - self.shrinkage) * standard.T @ standard / len(X)
        shrunk += self.shrinkage * np.eye(X.shape[1])
        self.whitening_ = np.linalg.inv(np.linalg.cholesky(shrunk)).T
        self.offset_ = np.quantile(self.score_samples(X), self.contamination)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        standard = self._units.transform(validate_data(self, X, reset=False))
        return -np.linalg.norm(standard @ self.whitening_, axis=1)


@kernel
def _density(found: Found, radii: np.ndarray) -> np.ndarray:
    """Local reachability density, with scikit-learn's guard against duplicates."""
    n_queries, k = found.neighbours.shape
    density = np.empty(n_queries)
    for query in range(n_queries):
        total = 0.0
        for i in range(k):
            total += max(np.sqrt(found.distances[query, i]), radii[found.neighbours[query, i]])
        density[query] = 1 / (total / k + 1e-10)
    return density


@dataclass(frozen=True)
class _Neighbourhoods:
    """One member: each training row's k-th distance and, for LOF, its density."""

    k: int
    radii: np.ndarray
    density: np.ndarray | None
    unit: float  # of the index

    def score(self, found: Found) -> np.ndarray:
        if self.density is None:
            return np.minimum(np.sqrt(found.distances[:, -1]), _FARTHEST * self.unit) / self.unit
        return self.density[found.neighbours].mean(axis=1) / _density(found, self.radii)


@dataclass(frozen=True)
class FittedNeighbourDetectors(Fitted):
    index: Index
    members: Members
    models: list[_Neighbourhoods]
    training_scores: np.ndarray

    def apply(self, queries: Queries, start: int, stop: int) -> np.ndarray:
        models = self.models[start:stop]
        searches = self.index.nearest(queries, self.members, start, [own.k for own in models], True)
        return np.array([[own.score(found)] for own, found in zip(models, searches, strict=True)])


class NeighbourDetectors(Learner):
    engine = "knn"

    @classmethod
    def computes(cls, estimator: Any, training: Training) -> bool:
        is_lof = only_changes(
            estimator, (LocalOutlierFactor,), {*SEARCH_SETTINGS, "novelty", "contamination"}
        )
        return training.task == "detection" and (
            (is_lof and is_euclidean(estimator))
            or (type(estimator) is KNNDetector and estimator.n_neighbors >= 1)
        )

    def __init__(self, estimator: Any, training: Training) -> None:
        super().__init__(estimator, training)
        self._index, self._own_rows = Index(training.X), Queries(training.X)

    def fit(self, members: Members) -> FittedNeighbourDetectors:
        models, scores = [], np.empty((len(members), 2, self._own_rows.n_rows))
        sizes = (
            [scores.shape[2]] * len(members) if members.counts is None else members.counts.sum(1)
        )
        depths = np.minimum(self.estimator.n_neighbors + 1, sizes).tolist()
        # One search serves both: a row's nearest is itself, or a copy that is as good.
        for member, found in enumerate(
            self._index.nearest(self._own_rows, members, 0, depths, True)
        ):
            others = Found(*(np.ascontiguousarray(part[:, 1:]) for part in found))
            as_new = Found(*(np.ascontiguousarray(part[:, :-1]) for part in found))
            radii = np.sqrt(others.distances[:, -1])
            is_lof = isinstance(self.estimator, LocalOutlierFactor)
            density = _density(others, radii) if is_lof else None
            model = _Neighbourhoods(depths[member] - 1, radii, density, self._index.unit)
            scores[member] = model.score(others), model.score(as_new)
            if members.counts is not None:
                scores[member][:, members.counts[member] == 0] = np.nan
            models.append(model)
        return FittedNeighbourDetectors(self._index, members, models, scores)
