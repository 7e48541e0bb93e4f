"""Weights for the members' votes."""

import numpy as np

from rsm_bench.metrics import BUILT_IN, Metric, Predicted, Truth

_LEAST_WEIGHT = 1e-9  # so that members that are all at chance vote equally


class VoteWeight:
    """How far a member's held-out merit lies above chance, on a logarithmic scale."""

    def __init__(self, metric: Metric, truth: Truth) -> None:
        self._metric, self._truth, self._margin = metric, truth, 0.5 / len(truth.y)
        self._perfect = metric.merit(truth, Predicted.perfect(truth))
        self._guessed = metric.merit(truth, Predicted.guess(truth))

    def __call__(self, merit: float, predicted: Predicted) -> float:
        sizes = self._truth.class_sizes if self._truth.classes is not None else np.empty(0)
        if self._metric == BUILT_IN["accuracy"]:
            # As in Cohen's kappa: the accuracy of guessing with the member's own frequencies.
            said = self._truth.count(predicted.outputs)
            chance = (sizes / sizes.sum()) @ (said / said.sum())
            gain = self._log_odds(merit) - self._log_odds(chance)
        elif self._metric == BUILT_IN["balanced_accuracy"]:
            gain = self._log_odds(merit) - self._log_odds(1 / np.count_nonzero(sizes))
        else:
            gain = self._log_shortfall_ratio(merit)
        return gain if gain > _LEAST_WEIGHT else _LEAST_WEIGHT

    def _log_odds(self, share: float) -> float:
        share = max(share, 0.0)
        return np.log((share + self._margin) / (1 - share + self._margin))

    def _log_shortfall_ratio(self, merit: float) -> float:
        """How much further a constant guess falls short of a perfect score than the member."""
        if not (np.isfinite([merit, self._guessed]).all() and self._perfect > self._guessed):
            return 0.0
        shortfall = max(self._perfect - merit, 0.0) / (self._perfect - self._guessed)
        if self._metric == BUILT_IN["rmse"]:
            shortfall *= shortfall
        return np.log((1 + self._margin) / (shortfall + self._margin))
