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
from rsm_bench.learners.base import (
    Blueprint,
    Fitted,
    Learner,
    Members,
    Queries,
    Training,
    Workload,
    dense,
    only_changes,
)
from rsm_bench.learners.detectors.copies import most_copies, thinned
from rsm_bench.learners.detectors.one_class import NeighbourDetectors
from rsm_bench.learners.generic import Clones
from rsm_bench.learners.linear.gaussian_nb import GaussianBayes
from rsm_bench.learners.linear.lda import Discriminant
from rsm_bench.learners.linear.naive_bayes import MixedBayes
from rsm_bench.learners.linear.ridge import RidgeRegression
from rsm_bench.learners.neighbours.learner import Neighbours
from rsm_bench.learners.neighbours.leave_one_out import LeaveOneOutLearner
from rsm_bench.learners.outputs import Outputs, Wanted, top_classes
from rsm_bench.learners.rebuilding import as_scaler, behind, constant_model
from rsm_bench.learners.traits import (
    final_step,
    ignores_target_unit,
    ignores_units,
    parts_of,
    weight_arguments,
)
from rsm_bench.learners.tree.learner import Trees
from rsm_bench.learners.units import Units
from rsm_bench.metrics import Task

ENGINES = ("auto", "sklearn")
TUNED: tuple[type[Learner], ...] = (
    Trees,
    Neighbours,
    LeaveOneOutLearner,
    Discriminant,
    MixedBayes,
    GaussianBayes,
    RidgeRegression,
    NeighbourDetectors,
)
_MOST_DENSE_CELLS = 2**26  # a larger sparse matrix stays sparse, on the generic path
_GENERIC_SLOWDOWN = 15  # of a model that has a tuned path, when it cannot take it
_NANOSECONDS_PER_MEMBER = 2e4  # to draw it and count its votes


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
    shares_scaler: bool = False  # whether `units` stands for the first step of a pipeline
    idle: Fitted | None = None  # the members with baselines, if the learner has a model for them

    def __len__(self) -> int:
        return len(self.is_constant)

    @property
    def has_cost_per_call(self) -> bool:
        """See `Fitted`."""
        return self.fitted is not None and self.fitted.has_cost_per_call

    def importances(self, n_columns: int) -> list[np.ndarray] | None:
        """As `Fitted.importances`, with zeros for a member that had nothing to learn from."""
        measured = self.fitted.importances(n_columns) if self.fitted else []
        if measured is None:
            return None
        return [
            np.zeros(n_columns) if member in self.baselines else measured[n_before]
            for member, n_before in enumerate(self.n_fitted_before[:-1])
        ]

    def outputs(self, queries: Queries, start: int, stop: int, wanted: Wanted) -> Outputs:
        """The outputs of members start .. stop - 1."""
        if (units := self.units) is not None:
            given = queries
            queries = given.shared(id(units), lambda: Queries(units.transform(given.rows())))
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

    def as_estimator(
        self,
        member: int,
        estimator: Any,
        columns: np.ndarray,
        scaling: Units | None,
        is_sparse: bool,
    ) -> Any:
        """One member as a fitted copy of `estimator`, which takes the member's `columns`.

        `scaling` is what was done to the training table before it reached the `Trainer`.
        """
        unchanged = Units.identity(len(columns))
        blueprint = Blueprint(estimator, columns, unchanged, self.target_units, is_sparse)
        fitted, place = self.fitted, int(self.n_fitted_before[member])
        if member in self.baselines:
            fitted, place = self.idle, member - place
        if fitted is None:
            return constant_model(self.baselines[member], blueprint)
        conversions = {"scale_columns": scaling.take(columns)} if scaling else {}
        units = self.units.take(columns) if self.units else unchanged
        if self.shares_scaler:
            (scaler_name, _), (core_name, core) = estimator.steps
            model = fitted.as_estimator(place, replace(blueprint, estimator=core))
            model = Pipeline([(scaler_name, as_scaler(units)), (core_name, model)])
        elif fitted.restores_units:
            units = conversions.pop("scale_columns", unchanged).then(units)
            model = fitted.as_estimator(place, replace(blueprint, units=units))
        else:
            model = fitted.as_estimator(place, blueprint)
            if units.offsets.any() or (units.scales != 1).any():
                conversions["convert_units"] = units
        return behind([(name, as_scaler(units)) for name, units in conversions.items()], model)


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
        path, core = _choose_path(estimator, training, engine, samples_rows)
        self._shares_scaler = core is not estimator
        if path is not Clones:
            training = replace(training, X=dense(training.X))
        self._units = self._target_units = None
        if not path.takes_any_units:
            self._units, self._target_units = safe_units(core, training)
        if self._shares_scaler:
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
        idle = None
        if baselines and self.learner.fits_idle_members:
            idle = self._fit(members.take(np.flatnonzero(is_idle)))
        n_fitted_before = np.concatenate([[0], np.cumsum(~is_idle)])
        return Batch(
            fitted, n_fitted_before, baselines, self.training.n_outputs, is_constant,
            self._units, self._target_units, self._shares_scaler, idle,
        )  # fmt: skip

    def _fit(self, members: Members) -> Fitted:
        members = replace(members, seeds=members.seeds ^ self._salt)
        first_copies = None
        if self._most_copies:
            members, first_copies = thinned(self.training.X, members, self._most_copies)
        fitted: Any = self.learner.fit(members)
        if first_copies is not None:  # a copy that was left out scores as the first of its kind
            scores = np.take_along_axis(fitted.training_scores, first_copies[:, None], axis=2)
            fitted.training_scores[:] = np.where(first_copies[:, None] < 0, np.nan, scores)
        return fitted

    def _constant_members(self, members: Members) -> np.ndarray:
        X = self.training.X
        if not sparse.issparse(X):
            counts = self._every_row if members.counts is None else members.counts
            return _all_constant(X, members.columns, members.bounds, counts)
        tables = (self.training.seen_by(members, index, True).X for index in range(len(members)))
        return np.array([(table.max(axis=0) != table.min(axis=0)).nnz == 0 for table in tables])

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
        # Each member is asked about one column, which holds the labels.
        columns, bounds = np.zeros(len(members), np.int64), np.arange(len(members) + 1)
        return _all_constant(self._labels, columns, bounds, counts)

    def _baseline(self, members: Members, index: int) -> np.ndarray:
        """The class priors, the mean target, or an anomaly score of zero."""
        training = self.training
        weights = training.row_weights
        if members.counts is not None:
            weights = weights * members.counts[index]
        if training.task == "classification":
            return np.bincount(training.y, weights, training.n_outputs) / weights.sum()
        return np.array([training.y @ (weights / weights.sum())])


def _tuned_path(estimator: Any, training: Training) -> type[Learner] | None:
    return next((path for path in TUNED if path.computes(estimator, training)), None)


def _choose_path(
    estimator: Any, training: Training, engine: str, samples_rows: bool
) -> tuple[type[Learner], Any]:
    """The learner that runs, and what it fits: `estimator`, or the step after a shared scaler."""
    is_too_large = sparse.issparse(training.X) and np.prod(training.X.shape) > _MOST_DENSE_CELLS
    if engine != "auto" or is_too_large:
        return Clones, estimator
    # Scaling is column by column, so members that see every row can share it.
    shares_scaler = _starts_with_scaler(estimator, training) and not samples_rows
    core = estimator[-1] if shares_scaler else estimator
    path = _tuned_path(core, training)
    return (path, core) if path else (Clones, estimator)


def member_seconds(
    estimator: Any,
    task: Task,
    engine: str,
    n_rows: int,
    n_test_rows: int,
    n_features: float,
    n_classes: int,
    samples_rows: bool,
) -> float:
    """Roughly how long one member takes to fit and to predict, on the path that it would take."""
    work = Workload(task, n_rows, n_test_rows, n_features, max(1, n_classes), samples_rows)
    X = np.broadcast_to(0.0, (n_rows, round(n_features)))  # a shape, in no memory
    classes = np.arange(n_classes) if task == "classification" else None
    training = Training(X, np.broadcast_to(0, n_rows), task, classes)
    path, core = _choose_path(estimator, training, engine, samples_rows)
    slowdown = 1
    if path is Clones and (tuned := _tuned_path(final_step(estimator), training)):
        path, core, slowdown = tuned, final_step(estimator), _GENERIC_SLOWDOWN
    return slowdown * (path.nanoseconds(core, work) + _NANOSECONDS_PER_MEMBER) * 1e-9


def safe_units(estimator: Any, training: Training) -> tuple[Units | None, Units | None]:
    """Units for the columns and the target that spare the model rounding, and do no more."""
    units = target_units = None
    if ignores_units(estimator) and not sparse.issparse(training.X):
        units = Units.ordinary(training.X, training.nominal)
    if training.task == "regression" and ignores_target_unit(estimator):
        target = training.y[:, None]
        if Units.ordinary(target) is not None:
            target_units = Units.standard(target)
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
