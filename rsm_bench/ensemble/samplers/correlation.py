"""Draw attributes in proportion to their correlation with the target."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from rsm_bench.ensemble.samplers.random import RandomSampler
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.learners.base import Members
from rsm_bench.learners.linear.additive import class_moments
from rsm_bench.learners.units import Units
from rsm_bench.metrics import BUILT_IN

_LEAST_WEIGHT = 1e-9  # so that any number of attributes can be drawn


class CorrelationSampler(BaseEstimator):
    """What `feature_weights="univariate"` stands for."""

    def __init__(self, replace: bool = False) -> None:
        self.replace = replace

    def fit(self, X: Any, y: np.ndarray, bench: Workbench) -> Self:
        self.weights_ = _correlations(bench)
        self._random = RandomSampler(X.shape[1], self.weights_, self.replace, bench.feature_groups)
        return self

    def sample(self, d: int, rng: np.random.Generator) -> np.ndarray:
        return self._random.sample(d, rng)

    def sample_many(self, members: np.ndarray, sizes: np.ndarray, seed: int) -> Members:
        return self._random.sample_many(members, sizes, seed)


def _correlations(bench: Workbench) -> np.ndarray:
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
