"""Choose the path that fits an estimator's members, and fit those that no path can."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from rsm_bench.errors import unknown
from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.base import Fitted, Learner, Members, Queries, Training, dense, only_changes
from rsm_bench.learners.detectors.copies import most_copies, thinned
from rsm_bench.learners.detectors.one_class import NeighbourDetectors
from rsm_bench.learners.generic import Clones
from rsm_bench.learners.linear.gaussian_nb import GaussianBayes
from rsm_bench.learners.linear.lda import Discriminant
from rsm_bench.learners.linear.naive_bayes import MixedBayes
from rsm_bench.learners.linear.ridge import RidgeRegression
from rsm_bench.learners.neighbours.learner import Neighbours
from rsm_bench.learners.outputs import Outputs, Wanted, top_classes
from rsm_bench.learners.traits import ignores_target_unit, ignores_units, parts_of, weight_arguments
from rsm_bench.learners.tree.learner import Trees
from rsm_bench.learners.units import Units

ENGINES = ("auto", "sklearn")
TUNED = (
    Trees,
    Neighbours,
    Discriminant,
    MixedBayes,
    GaussianBayes,
    RidgeRegression,
    NeighbourDetectors,
)
_MOST_DENSE_CELLS = 2**26  # a larger sparse matrix stays sparse, on the generic path


@dataclass(frozen=True)
class Batch:
    """Fitted members. One that had nothing to learn from gives its baseline for every row."""

    fitted: Fitted | None
    n_fitted_before: np.ndarray
    baselines: dict[int, np.ndarray]
    n_outputs: int
    is_constant: np.ndarray  # for each member, whether all its columns were
    units: Units | None = None  # of the columns that the members were fitted on
    target_units: Units | None = None

    def __len__(self) -> int:
        return len(self.is_constant)

    def outputs(self, queries: Queries, start: int, stop: int, wanted: Wanted) -> Outputs:
        """The outputs of members start .. stop - 1."""
        if (units := self.units) is not None:
            raw = queries
            queries = raw.shared(id(units), lambda: Queries(units.transform(raw.rows())))
        span = queries, self.n_fitted_before[start], self.n_fitted_before[stop]
        is_fitted = np.diff(self.n_fitted_before[start : stop + 1]) > 0
        fitted = self.fitted if is_fitted.any() else None
        if fitted and is_fitted.all():
            values = fitted.apply(*span)
        else:
            values = np.empty((stop - start, self.n_outputs, queries.n_rows))
            if fitted:
                values[is_fitted] = fitted.apply(*span)
            for member in np.flatnonzero(~is_fitted).tolist():
                values[member] = self.baselines[start + member][:, None]
        if self.target_units:
            values = self.target_units.restore(values)
        labels = top_classes(values) if wanted.labels else None
        if labels is not None and fitted and (predicted := fitted.labels(*span)) is not None:
            labels[is_fitted] = predicted
        decisions = np.zeros(values.shape) if wanted.decisions else None
        if decisions is not None and fitted:
            decisions[is_fitted] = fitted.decisions(*span)
        return Outputs(values, labels, decisions)


class Trainer:
    """Fits members of one estimator on one training set, by the fastest exact path.

    `scales_target` standardises a regression's target for the members. `keeps_copies` leaves a
    LOF all its equal rows; see `copies`.
    """

    def __init__(
        self,
        estimator: Any,
        training: Training,
        engine: str,
        samples_rows: bool,
        scales_target: bool = False,
        keeps_copies: bool = False,
    ) -> None:
        if engine not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        if training.weights is not None and not weight_arguments(estimator):
            raise ValueError(
                f"{type(estimator).__name__}.fit takes no sample_weight. "
                "Leave the weights out or use a learner that takes them."
            )
        # Scaling is column by column, so members that see every row can share it.
        shares_scaler = _starts_with_scaler(estimator, training) and not samples_rows
        core = estimator[-1] if shares_scaler else estimator
        fits = not sparse.issparse(training.X) or np.prod(training.X.shape) <= _MOST_DENSE_CELLS
        paths = TUNED if engine == "auto" and fits else ()
        path: type[Learner] | None = next((p for p in paths if p.computes(core, training)), None)
        if path:
            training = replace(training, X=dense(training.X))
        else:
            path, core, shares_scaler = Clones, estimator, False
        self._units = self._target_units = None
        if not path.takes_any_units:
            self._units, self._target_units = safe_units(core, training)
        if shares_scaler:
            self._units = Units.standard(training.X)
        if scales_target:
            self._target_units = Units.standard(training.y[:, None])
        self.training = in_units(training, self._units, self._target_units)
        self.learner = path(core, self.training)
        self._most_copies = (
            None if keeps_copies or sparse.issparse(training.X) else most_copies(estimator)
        )
        self._salt = _salt(estimator)

    def fit(self, members: Members) -> Batch:
        is_constant = self._constant_members(members)
        is_idle = is_constant | self._one_class_members(members)
        baselines = {
            index: self._baseline(members, index) for index in np.flatnonzero(is_idle).tolist()
        }
        fitted = None
        if not is_idle.all():
            fitted = self._fit(members.take(np.flatnonzero(~is_idle)) if baselines else members)
        n_fitted_before = np.concatenate([[0], np.cumsum(~is_idle)])
        return Batch(
            fitted, n_fitted_before, baselines, self.training.n_outputs, is_constant,
            self._units, self._target_units,
        )  # fmt: skip

    def _fit(self, members: Members) -> Fitted:
        members, firsts = replace(members, seeds=members.seeds ^ self._salt), None
        if self._most_copies:
            members, firsts = thinned(self.training.X, members, self._most_copies)
        fitted: Any = self.learner.fit(members)
        if firsts is not None:  # a copy that was left out scores as the first of its kind
            scores = np.take_along_axis(fitted.training_scores, firsts[:, None], axis=2)
            fitted.training_scores[:] = np.where(firsts[:, None] < 0, np.nan, scores)
        return fitted

    def _constant_members(self, members: Members) -> np.ndarray:
        X = self.training.X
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
        return np.array([training.y @ (weights / weights.sum())])


def safe_units(estimator: Any, training: Training) -> tuple[Units | None, Units | None]:
    """Units for the columns and the target that spare the model rounding, and do no more."""
    units = target_units = None
    if ignores_units(estimator) and not sparse.issparse(training.X):
        units = Units.ordinary(training.X, training.nominal)
    if training.task == "regression" and ignores_target_unit(estimator):
        target_units = Units.ordinary(training.y[:, None]) and Units.standard(training.y[:, None])
    return units, target_units


def in_units(training: Training, units: Units | None, target_units: Units | None) -> Training:
    X = units.transform(training.X) if units else training.X
    y = target_units.transform(training.y[:, None])[:, 0] if target_units else training.y
    return replace(training, X=X, y=y)


def _salt(estimator: Any) -> np.uint64:
    """What a learner's own `random_state` adds to its members' seeds, which must still differ."""
    salt = 0
    for part in parts_of(estimator):
        if (state := getattr(part, "random_state", None)) is not None:
            salt += int(check_random_state(copy.deepcopy(state)).randint(2**31 - 1))
    return np.uint64(salt)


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
                    value, other = X[row, columns[j]], X[first, columns[j]]
                    is_constant[member] &= value == other or (value != value and other != other)
                if not is_constant[member]:
                    break
    return is_constant
