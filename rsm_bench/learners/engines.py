"""Choose the path that fits an estimator's members, and fit those that no path can."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from rsm_bench.errors import unknown
from rsm_bench.learners.base import Fitted, Learner, Members, Queries, Training, dense, only_changes
from rsm_bench.learners.compiling import kernel
from rsm_bench.learners.generic import Clones, weight_argument
from rsm_bench.learners.lda import Discriminant
from rsm_bench.learners.naive_bayes import NaiveBayes
from rsm_bench.learners.neighbours import Neighbours
from rsm_bench.learners.one_class import NeighbourDetectors
from rsm_bench.learners.ridge import RidgeRegression
from rsm_bench.learners.trees import Trees

ENGINES = ("auto", "sklearn")
TUNED = (Trees, Neighbours, Discriminant, NaiveBayes, RidgeRegression, NeighbourDetectors)
_MOST_DENSE_CELLS = 2**26  # a larger sparse matrix stays sparse, on the generic path


@dataclass(frozen=True)
class Batch:
    """Fitted members. One that had nothing to learn from gives its `baseline` for every row."""

    fitted: Fitted | None
    n_fitted_before: np.ndarray
    baselines: dict[int, np.ndarray]
    n_outputs: int
    is_constant: np.ndarray  # for each member, whether all its columns were
    scaler: StandardScaler | None = None

    def __len__(self) -> int:
        return len(self.is_constant)

    def apply(self, queries: Queries, start: int, stop: int) -> np.ndarray:
        if (scaler := self.scaler) is not None:
            raw = queries.X
            queries = queries.shared(id(scaler), lambda: Queries(scaler.transform(dense(raw))))
        first, last = self.n_fitted_before[start], self.n_fitted_before[stop]
        if self.fitted and last - first == stop - start:
            return self.fitted.apply(queries, first, last)
        outputs = np.empty((stop - start, self.n_outputs, queries.n_rows))
        if self.fitted and last > first:
            is_fitted = np.diff(self.n_fitted_before[start : stop + 1]) > 0
            outputs[is_fitted] = self.fitted.apply(queries, first, last)
        for member in self.baselines.keys() & range(start, stop):
            outputs[member - start] = self.baselines[member][:, None]
        return outputs


class Trainer:
    """Fits members of one estimator on one training set, by the fastest exact path."""

    def __init__(self, estimator: Any, training: Training, engine: str, samples_rows: bool) -> None:
        if engine not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        if training.weights is not None and weight_argument(estimator) is None:
            raise ValueError(
                f"{type(estimator).__name__}.fit takes no sample_weight. "
                "Leave the weights out or use a learner that takes them."
            )
        self.training, self._scaler = training, None
        self.learner: Learner
        # Scaling is column by column, so members that see every row can share it.
        shares_scaler = _starts_with_scaler(estimator, training) and not samples_rows
        core = estimator[-1] if shares_scaler else estimator
        fits = not sparse.issparse(training.X) or np.prod(training.X.shape) <= _MOST_DENSE_CELLS
        paths = TUNED if engine == "auto" and fits else ()
        if path := next((path for path in paths if path.computes(core, training)), None):
            if shares_scaler:
                self._scaler = StandardScaler().set_output(transform="default").fit(training.X)
                training = replace(training, X=self._scaler.transform(training.X))
            self.learner = path(core, replace(training, X=dense(training.X)))
        else:
            self.learner = Clones(estimator, training)

    def fit(self, members: Members) -> Batch:
        is_constant = self._constant_members(members)
        is_idle = is_constant | self._one_class_members(members)
        baselines = {
            index: self._baseline(members, index) for index in np.flatnonzero(is_idle).tolist()
        }
        fitted = None
        if not is_idle.all():
            fitted = self.learner.fit(
                members.take(np.flatnonzero(~is_idle)) if baselines else members
            )
        n_fitted_before = np.concatenate([[0], np.cumsum(~is_idle)])
        return Batch(
            fitted, n_fitted_before, baselines, self.training.n_outputs, is_constant, self._scaler
        )

    def _constant_members(self, members: Members) -> np.ndarray:
        X = self.learner.training.X
        if not sparse.issparse(X):
            counts = self._every_row if members.counts is None else members.counts
            return _all_constant(X, members.columns, members.bounds, counts)
        tables = (self.training.seen_by(members, index, True).X for index in range(len(members)))
        return np.array([(own.max(axis=0) != own.min(axis=0)).nnz == 0 for own in tables])

    @cached_property
    def _every_row(self) -> np.ndarray:
        return np.ones((1, len(self.training.y)), np.int32)

    @cached_property
    def _labels(self) -> np.ndarray:
        return self.training.y[:, None].astype(np.float64)

    def _one_class_members(self, members: Members) -> np.ndarray:
        if self.training.task != "classification":
            return np.zeros(len(members), bool)
        counts = self._every_row if members.counts is None else members.counts
        label_only = np.zeros(len(members), np.int64), np.arange(len(members) + 1)
        return _all_constant(self._labels, *label_only, counts)

    def _baseline(self, members: Members, index: int) -> np.ndarray:
        """The class priors, the mean target, or an anomaly score of zero."""
        training = self.training
        weights = training.row_weights
        if members.counts is not None:
            weights = weights * members.counts[index]
        if training.task == "classification":
            return np.bincount(training.y, weights, training.n_outputs) / weights.sum()
        return np.array([np.average(training.y, weights=weights)])


def _starts_with_scaler(estimator: Any, training: Training) -> bool:
    return (
        type(estimator) is Pipeline
        and len(estimator) == 2
        and only_changes(estimator[0], (StandardScaler,), {"copy"})
        and not sparse.issparse(training.X)
    )


@kernel
def _all_constant(
    X: np.ndarray, columns: np.ndarray, bounds: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`counts` has a row for each member, or one for all."""
    is_constant = np.ones(len(bounds) - 1, np.bool_)
    for member in range(len(is_constant)):
        drawn, first = counts[min(member, len(counts) - 1)], -1
        for row in range(len(X)):
            if drawn[row]:
                first = row if first < 0 else first
                for j in range(bounds[member], bounds[member + 1]):
                    is_constant[member] &= X[row, columns[j]] == X[first, columns[j]]
                if not is_constant[member]:
                    break
    return is_constant
