"""Linear discriminant analysis, as scikit-learn's SVD solver computes it, from shared statistics.

That solver standardises each column by its within-class deviation, drops directions whose
within-class singular value is at most `tol`, and then those whose between-class singular value
is at most `tol` times the largest. Here a member is a solve on a block of one shared matrix.
A column drawn r times acts exactly like that column scaled by sqrt(r).
"""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from rsm_bench.learners.additive import AdditiveLearner, FittedAdditive, class_moments, log_priors
from rsm_bench.learners.base import Members, Training, dense, is_amount, only_changes
from rsm_bench.learners.pseudo_inverse import (
    apply_pseudo_inverse,
    factorise,
    padded,
    times_transpose,
)
from rsm_bench.learners.simd import kernel

_WIDEST_SHARED = 4096  # columns, for a 128 MB correlation matrix
_SOLVED, _UNSOLVED, _NEEDS_CUT = 0, 1, 2


class Scatter:
    """Class means and within-class residuals, in units of the within-class deviation."""

    def __init__(self, training: Training, tol: float) -> None:
        totals, means, squares = class_moments(training)
        self.n_rows = len(training.y)
        self.priors, self.log_priors = totals / self.n_rows, log_priors(totals)
        self.centre = means @ self.priors
        deviations = np.sqrt(squares.sum(axis=1) / self.n_rows)
        # A column that is constant within classes lies wholly in the dropped directions.
        self.scales = np.divide(1, deviations, out=np.zeros(len(means)), where=deviations > 0)
        self.means = (means - self.centre[:, None]) * self.scales[:, None] * (totals > 0)
        self.residuals = dense(training.X) - np.ascontiguousarray(means.T)[training.y]
        self.residuals *= self.scales / np.sqrt(self.n_rows)
        self.tol = tol
        self.gap = max(tol**2, 1e-7)  # below it, a Gram matrix has too few digits left

    @cached_property
    def correlations(self) -> np.ndarray:
        return self.residuals.T @ self.residuals

    @cached_property
    def by_column(self) -> np.ndarray:
        return np.ascontiguousarray(self.residuals.T)

    @cached_property
    def root(self) -> np.ndarray:
        """A matrix with the residuals' singular values and directions, but no surplus rows."""
        tall = self.n_rows > len(self.scales)
        return np.linalg.qr(self.residuals, mode="r") if tall else self.residuals

    @cached_property
    def is_regular(self) -> bool:
        """If the whole matrix has no small eigenvalue, then neither has any block of it."""
        varying = np.flatnonzero(self.scales)
        if not 0 < len(varying) < self.n_rows:
            return False
        return len(
            factorise(_pad(self.correlations[varying][:, varying]), self.gap, 0.0)[1]
        ) == len(varying)

    def solve_alone(self, columns: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """One member's slopes, for those that the shared matrix does not serve."""
        roots = np.sqrt(repeats)[:, None]
        means = self.means[columns] * roots
        if len(columns) > self.n_rows or len(self.scales) > _WIDEST_SHARED:
            residuals = self.by_column[columns]
            if repeats.max() > 1:
                residuals *= roots
            if len(columns) > self.n_rows:  # the dual form: pinv(Z Z') = Z pinv(Z' Z)^2 Z'
                gram, sides = residuals.T @ residuals, means.T @ residuals
                solved, rank = apply_pseudo_inverse(_pad(gram), _pad(sides), 2, self.gap, False)
                slopes = residuals @ solved[:, : self.n_rows].T
            else:
                gram = residuals @ residuals.T
                solved, rank = apply_pseudo_inverse(_pad(gram), _pad(means.T), 1, self.gap, False)
                slopes = solved[:, : len(columns)].T
            if rank >= 0:
                return slopes * roots
        _, values, directions = np.linalg.svd(self.root[:, columns] * roots.T, full_matrices=False)
        whitening = directions[values > self.tol] / values[values > self.tol, None]
        return whitening.T @ (whitening @ means) * roots

    def cut_between(self, columns: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Drop the directions along which the class means barely differ."""
        roots = np.sqrt(self.priors)
        values, vectors = np.linalg.eigh((self.means[columns] * roots).T @ (slopes * roots))
        kept = vectors[:, values > self.tol**2 * values[-1]]
        return slopes * roots @ kept @ kept.T / np.where(roots > 0, roots, 1)


def _pad(matrix: np.ndarray) -> np.ndarray:
    result = padded.py_func(*matrix.shape)
    result[:, : matrix.shape[1]] = matrix
    return result


class Discriminant(AdditiveLearner):
    engine = "lda"

    @classmethod
    def computes(cls, estimator: Any, training: Training) -> bool:
        return (
            training.task == "classification"
            and only_changes(estimator, (LinearDiscriminantAnalysis,), {"tol", "store_covariance"})
            and is_amount(estimator.tol)
            and estimator.tol >= 1e-4  # a finer cut would fall within the rounding noise
        )

    def summarise(self, training: Training) -> Scatter:
        return Scatter(training, float(self.estimator.tol))

    def solve(self, summary: Scatter, members: Members) -> FittedAdditive:
        members, repeats = members.distinct()
        columns, bounds = members.columns, members.bounds
        slopes = np.zeros((len(columns), len(summary.priors)))
        states = np.full(len(members), _UNSOLVED)
        if len(summary.scales) <= _WIDEST_SHARED and np.diff(bounds).min() <= summary.n_rows:
            _solve_blocks(
                summary.correlations, summary.means, summary.priors, summary.n_rows, summary.tol,
                summary.gap, self.training.X.shape == summary.residuals.shape and summary.is_regular,
                columns, bounds, repeats, slopes, states,
            )  # fmt: skip
        for index in np.flatnonzero(states != _SOLVED):
            own = slice(bounds[index], bounds[index + 1])
            if states[index] == _UNSOLVED:
                slopes[own] = summary.solve_alone(columns[own], repeats[own])
            slopes[own] = summary.cut_between(columns[own], slopes[own])
        distances = np.add.reduceat(slopes * summary.means[columns], bounds[:-1])
        slopes *= summary.scales[columns, None]
        centres = np.repeat(summary.centre[columns, None], slopes.shape[1], axis=1)
        return FittedAdditive(
            columns, bounds, centres, slopes, summary.log_priors - distances / 2, 1
        )


@kernel
def _solve_blocks(
    correlations: np.ndarray,
    means: np.ndarray,
    priors: np.ndarray,
    n_rows: int,
    tol: float,
    gap: float,
    is_regular: bool,
    columns: np.ndarray,
    bounds: np.ndarray,
    repeats: np.ndarray,
    slopes: np.ndarray,
    states: np.ndarray,
) -> None:
    n_classes, n_present = len(priors), 0
    for prior in priors:
        n_present += prior > 0
    places, roots = np.empty(len(means), np.int64), np.empty(len(means))
    for member in range(len(states)):
        d = 0
        for j in range(bounds[member], bounds[member + 1]):
            places[d], roots[d] = j, np.sqrt(repeats[j])
            d += correlations[columns[j], columns[j]] > 0
        if bounds[member + 1] - bounds[member] > n_rows:
            continue
        gram, sides = padded(d, d), padded(n_classes, d)
        for i in range(d):
            column = columns[places[i]]
            for j in range(d):
                gram[i, j] = correlations[column, columns[places[j]]] * roots[i] * roots[j]
            for label in range(n_classes):
                sides[label, i] = means[column, label] * roots[i]
        solved, rank = apply_pseudo_inverse(gram, sides, np.int64(1), gap, is_regular)
        if rank < 0:
            continue
        for i in range(d):
            for label in range(n_classes):
                slopes[places[i], label] = solved[label, i] * roots[i]
        between, trace = times_transpose(sides, solved), 0.0
        for label in range(n_classes):
            for other in range(n_classes):
                between[label, other] *= np.sqrt(priors[label] * priors[other])
            trace += between[label, label]
        n_safe = len(factorise(between, tol * tol * trace, 0.0)[1])
        states[member] = _SOLVED if n_safe >= min(rank, n_present - 1) else _NEEDS_CUT
