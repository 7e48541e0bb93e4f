"""Ridge regression: a member is a solve on a block of one shared Gram matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from sklearn.base import clone
from sklearn.linear_model import Ridge

from rsm_bench.learners.base import Blueprint, Members, Training, is_amount, only_changes
from rsm_bench.learners.linear.additive import AdditiveLearner, FittedAdditive, class_moments

Summary = tuple[np.ndarray, float, np.ndarray, np.ndarray]
_WIDEST = 2048
_LEAST_FELT = 1e-11  # a smaller share of a diagonal entry is lost in that entry's rounding


class FittedRidge(FittedAdditive):
    def as_estimator(self, member: int, blueprint: Blueprint) -> Ridge:
        centres, slopes, biases = self.terms_of(member, blueprint.columns)
        coefficients, intercepts = slopes[:, 0], biases - centres[:, 0] @ slopes
        if units := blueprint.target_units:
            coefficients, intercepts = coefficients * units.scales, units.restore(intercepts)
        model = clone(blueprint.estimator)
        model.coef_, model.intercept_ = coefficients, intercepts[0]
        model.n_features_in_, model.n_iter_, model.solver_ = len(coefficients), None, "cholesky"
        return model


class RidgeRegression(AdditiveLearner):
    engine = "ridge"
    takes_weights = True

    @classmethod
    def computes(cls, estimator: Any, training: Training) -> bool:
        return (
            training.task == "regression"
            and only_changes(estimator, (Ridge,), {"alpha", "random_state"})
            and is_amount(estimator.alpha)
            and estimator.alpha > 0
            and isinstance(training.X, np.ndarray)  # for sparse input scikit-learn iterates
            and training.X.shape[1] <= min(_WIDEST, training.X.shape[0])
        )

    def summarise(self, training: Training) -> Summary:
        pooled = replace(training, y=np.zeros(len(training.y), np.int64))
        centre = class_moments(pooled)[1]
        mean = float(np.average(training.y, weights=training.weights))
        centred = training.X - centre.T
        weighted = centred if training.weights is None else centred * training.weights[:, None]
        return centre, mean, weighted.T @ centred, weighted.T @ (training.y - mean)

    def solve(self, summary: Summary, members: Members) -> FittedRidge:
        centre, mean, gram, moments = summary
        members, repeats = members.distinct()
        slopes = np.empty((len(repeats), 1))
        may_be_singular = self.estimator.alpha < _LEAST_FELT * gram.diagonal().max()
        for start, stop in zip(members.bounds[:-1], members.bounds[1:], strict=True):
            columns = members.columns[start:stop]
            block = gram[columns][:, columns]
            # r copies of a column share its slope, which divides its penalty by r.
            block.flat[:: len(columns) + 1] += self.estimator.alpha / repeats[start:stop]
            if may_be_singular:
                slopes[start:stop, 0] = _least_norm_solution(block, moments[columns])
            else:
                slopes[start:stop, 0] = np.linalg.solve(block, moments[columns])
        biases = np.full((len(members), 1), mean)
        return FittedRidge(
            members.columns, members.bounds, centre[members.columns], slopes, biases, 1
        )


def _least_norm_solution(block: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """For columns so large that the penalty no longer separates those that repeat each other."""
    roots = np.sqrt(block.diagonal())
    correlations, sides = block / roots / roots[:, None], moments / roots
    if not np.isfinite(correlations).all():
        return np.full(len(roots), np.nan)
    factor, failed = dpotrf(correlations)
    if failed or factor.diagonal().min() ** 2 < _LEAST_FELT:
        return np.linalg.lstsq(correlations, sides, rcond=_LEAST_FELT / 100)[0] / roots
    return dpotrs(factor, sides)[0] / roots
