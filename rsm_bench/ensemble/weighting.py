"""Weights for members' votes, and for the drawing of attributes."""

from dataclasses import replace

import numpy as np

from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.learners.linear.additive import class_moments
from rsm_bench.learners.units import Units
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


def univariate_weights(bench: Workbench) -> np.ndarray:
    """Each attribute's best correlation with the target; for classes, the correlation ratio.

    Under balanced accuracy every class weighs the same.
    """
    training, shares = bench.training, bench.training.row_weights
    shares = shares / shares.max()
    if bench.metric == BUILT_IN["balanced_accuracy"]:
        shares = shares / np.bincount(training.y, shares)[training.y]
    shares = shares / shares.sum()
    X, bounds = bench.as_numbers()
    training = replace(training, X=Units.standard(X).transform(X), weights=shares)
    pooled = replace(training, y=np.zeros(len(shares), np.int64), classes=None)
    _, centre, variance = class_moments(pooled)
    if training.task == "regression":
        target = Units.standard(training.y[:, None]).transform(training.y[:, None])[:, 0]
        target -= target @ shares
        covariance = (training.X - centre.T).T @ (target * shares)
        explained = covariance**2 / (target**2 @ shares or 1.0)
    else:
        totals, means, _ = class_moments(training)
        explained = (means - centre) ** 2 @ totals
    correlations = np.sqrt(explained / np.where(variance > 0, variance, np.inf)[:, 0])
    return np.maximum(np.maximum.reduceat(correlations, bounds[:-1]), _LEAST_WEIGHT)
