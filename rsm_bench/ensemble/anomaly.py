"""Put the anomaly scores of different subspaces on one scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rsm_bench.learners.base import Queries
from rsm_bench.learners.outputs import Outputs, Wanted
from rsm_bench.learners.trainer import Batch
from rsm_bench.learners.units import power_of_two

_STRANGEST = 1e300  # leaves room for the sum over members


@dataclass(frozen=True)
class AnomalyScale:
    """`normalize`: z-scores against each member's training scores, or raw scores.

    A member flags a row that is stranger than all but `contamination` of its training rows.
    """

    normalize: bool = True
    contamination: float = 0.1


@dataclass(frozen=True)
class ScaledDetectors:
    raw: Batch
    centres: np.ndarray
    spreads: np.ndarray
    limits: np.ndarray

    @classmethod
    def of(cls, raw: Batch, scale: AnomalyScale) -> Self:
        centres, spreads, limits = np.zeros(len(raw)), np.ones(len(raw)), np.zeros(len(raw))
        fitted: Any = raw.fitted
        for member in np.flatnonzero(~raw.is_constant):
            scores = fitted.training_scores[raw.n_fitted_before[member], 0]
            scores = scores[~np.isnan(scores)]
            limits[member] = np.quantile(scores, 1 - scale.contamination)
            if scale.normalize:
                factor = power_of_two(np.abs(scores).max())  # keeps their squares in range
                centres[member] = (scores * factor).mean() / factor
                spread = (scores * factor).std() / factor
                spreads[member] = spread if spread > 1e-9 * abs(centres[member]) else 1.0
        return cls(raw, centres, spreads, limits)

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def is_constant(self) -> np.ndarray:
        return self.raw.is_constant

    @property
    def has_cost_per_call(self) -> bool:
        return self.raw.has_cost_per_call

    @property
    def applied_together(self) -> int:
        return self.raw.applied_together

    @property
    def nanoseconds_per_row(self) -> float:
        return self.raw.nanoseconds_per_row

    def importances(self, n_columns: int) -> None:
        """A detector has no target, so no measure of its own says what it relies on."""

    def as_estimator(self, *arguments: Any) -> Any:
        """See `Batch`. The detector gives raw scores."""
        return self.raw.as_estimator(*arguments)

    def outputs(self, queries: Queries, start: int, stop: int, wanted: Wanted) -> Outputs:
        raw = self.raw.outputs(queries, start, stop, wanted)
        return self._scaled(raw.values[:, 0], slice(start, stop))

    def on_training_rows(self) -> Outputs:
        """What `outputs` would give for the training rows, if every member drew them all."""
        fitted: Any = self.raw.fitted
        scores = np.zeros((len(self), fitted.training_scores.shape[2]))
        scores[~self.is_constant] = fitted.training_scores[:, 1]
        return self._scaled(scores, slice(None))

    def _scaled(self, scores: np.ndarray, members: slice) -> Outputs:
        with np.errstate(over="ignore"):
            standard = (scores - self.centres[members, None]) / self.spreads[members, None]
        standard = standard.clip(-_STRANGEST, _STRANGEST)
        return Outputs(np.stack([standard, scores > self.limits[members, None]], axis=1))
