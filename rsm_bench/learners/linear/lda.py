"""Linear discriminant analysis, as scikit-learn's SVD solver computes it, from shared statistics.

That solver standardises each column by its within-class deviation, drops directions whose
within-class singular value is at most `tol`, and then those whose between-class singular value
is at most `tol` times the largest. Here a member is a solve on a block of one shared matrix.
A column drawn r times acts exactly like that column scaled by sqrt(r).
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.base import Blueprint, Members, Training, dense, is_amount, only_changes
from rsm_bench.learners.linear.additive import (
    AdditiveLearner,
    ClassSummary,
    FittedAdditive,
    class_moments,
    log_priors,
)
from rsm_bench.learners.linear.pseudo_inverse import (
    apply_pseudo_inverse,
    factorise,
    padded,
    times_transpose,
)

_WIDEST_SHARED = 4096  # columns, for a 128 MB correlation matrix
_LARGEST_BLOCK = 160  # columns of a member that is solved in the batch
_SOLVED, _UNSOLVED, _NEEDS_CUT = 0, 1, 2


class Scatter:
    """Class means and within-class residuals, in units of the within-class deviation."""

    def __init__(self, training: Training, tol: float) -> None:
        totals, means, squares = class_moments(training)
        self.classes = ClassSummary(totals, means)
        self.n_rows = len(training.y)
        self.priors, self.log_priors = totals / self.n_rows, log_priors(totals)
        self.centre = means @ self.priors
        deviations = np.sqrt(squares.sum(axis=1) / self.n_rows)
        # A column that is constant within classes lies wholly in the dropped directions.
        self.scales = np.divide(1, deviations, out=np.zeros(len(means)), where=deviations > 0)
        self.means = (means - self.centre[:, None]) * self.scales[:, None] * (totals > 0)
        X = np.require(dense(training.X), np.float64, ["C", "W"])
        self.residuals = _contrasts(X, training.y, len(totals), self.scales / np.sqrt(self.n_rows))
        self.rank_limit = len(self.residuals)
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
        tall = self.rank_limit > len(self.scales)
        return np.asarray(np.linalg.qr(self.residuals, mode="r")) if tall else self.residuals

    @cached_property
    def is_regular(self) -> bool:
        """If the whole matrix has no small eigenvalue, then neither has any block of it."""
        varying = np.flatnonzero(self.scales)
        if not 0 < len(varying) <= self.rank_limit:
            return False
        _, pivots = factorise(_pad(self.correlations[varying][:, varying]), self.gap, 0.0)
        return len(pivots) == len(varying)

    def solve_alone(self, columns: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """One member's slopes, for those that the shared matrix does not serve."""
        roots = np.sqrt(repeats)[:, None]
        means = self.means[columns] * roots
        if len(columns) <= self.rank_limit and len(self.scales) <= _WIDEST_SHARED:
            gram = self.correlations[columns][:, columns] * roots * roots.T
            slopes = self._pseudo_solve(gram, means, 1)
        else:
            residuals = self.by_column[columns]
            if repeats.max() > 1:
                residuals *= roots
            if len(columns) <= self.rank_limit:
                slopes = self._pseudo_solve(residuals @ residuals.T, means, 1)
            else:  # the dual form: pinv(Z Z') = Z pinv(Z' Z)^2 Z'
                dual = self._pseudo_solve(residuals.T @ residuals, residuals.T @ means, 2)
                slopes = None if dual is None else residuals @ dual
        if slopes is not None:
            return slopes * roots
        _, values, directions = np.linalg.svd(self.root[:, columns] * roots.T, full_matrices=False)
        whitening = directions[values > self.tol] / values[values > self.tol, None]
        return whitening.T @ (whitening @ means) * roots

    def _pseudo_solve(self, gram: np.ndarray, sides: np.ndarray, times: int) -> np.ndarray | None:
        if len(gram) > _LARGEST_BLOCK and not dpotrf(gram.T - self.gap * np.eye(len(gram)))[1]:
            factor = dpotrf(gram.T)[0]  # large and regular, where LAPACK is faster
            for _ in range(times):
                sides = dpotrs(factor, sides)[0]
            return sides
        solved, rank = apply_pseudo_inverse(_pad(gram), _pad(sides.T), times, self.gap, False)
        return solved[:, : len(gram)].T if rank >= 0 else None

    def cut_between(self, columns: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Drop the directions along which the class means barely differ."""
        roots = np.sqrt(self.priors)
        if len(roots) == 2:  # two means differ along one direction only
            return slopes
        values, vectors = np.linalg.eigh((self.means[columns] * roots).T @ (slopes * roots))
        kept = vectors[:, values > self.tol**2 * values[-1]]
        return slopes * roots @ kept @ kept.T / np.where(roots > 0, roots, 1)


def _pad(matrix: np.ndarray) -> np.ndarray:
    result = padded.py_func(*matrix.shape)
    result[:, : matrix.shape[1]] = matrix
    return result


class FittedDiscriminant(FittedAdditive):
    """Its summaries hold the class means."""

    restores_units = True

    def as_estimator(self, member: int, blueprint: Blueprint) -> LinearDiscriminantAnalysis:
        centres, slopes, biases = self.terms_of(member, blueprint.columns)
        totals, means = self.summary_of(member, blueprint.columns)
        model, units = clone(blueprint.estimator), blueprint.units
        model.classes_, model.n_features_in_ = np.arange(len(totals)), len(slopes)
        model.priors_, model.xbar_ = totals / totals.sum(), units.restore(centres[:, 0])
        model.means_ = np.where(totals[:, None] > 0, units.restore(means.T), np.nan)
        model.coef_ = slopes.T / units.scales
        model.intercept_ = biases - model.coef_ @ model.xbar_
        if len(totals) == 2:
            model.coef_, model.intercept_ = np.diff(model.coef_, axis=0), np.diff(model.intercept_)

        # The slopes are S S' (means - centre) for the discriminant directions S, so the
        # between-class matrix below has one eigenvector for each direction.
        roots = np.sqrt(model.priors_)
        variances, vectors = np.linalg.eigh(((means - centres) * roots).T @ (slopes * roots))
        kept = np.flatnonzero(variances > model.tol**2 * variances[-1])[::-1]
        directions = slopes * roots @ vectors[:, kept] / np.sqrt(variances[kept])
        model.scalings_ = directions / units.scales[:, None]
        model.explained_variance_ratio_ = variances[kept] / variances[kept].sum()
        model._max_components = model._n_features_out = len(kept)  # `transform` reads these
        return model


class Discriminant(AdditiveLearner):
    engine = "lda"

    @classmethod
    def computes(cls, estimator: Any, training: Training) -> bool:
        return (
            training.task == "classification"
            and only_changes(estimator, (LinearDiscriminantAnalysis,), {"tol"})
            and is_amount(estimator.tol)
            and estimator.tol >= 1e-4  # a finer cut would fall within the rounding noise
        )

    def summarise(self, training: Training) -> Scatter:
        return Scatter(training, float(self.estimator.tol))

    def solve(self, summary: Scatter, members: Members) -> FittedDiscriminant:
        members, repeats = members.distinct()
        columns, bounds = members.columns, members.bounds
        slopes = np.zeros((len(columns), len(summary.priors)))
        states = np.full(len(members), _UNSOLVED)
        largest = min(summary.rank_limit, _LARGEST_BLOCK)
        if len(summary.scales) <= _WIDEST_SHARED and np.diff(bounds).min() <= largest:
            # One proof for the whole matrix spares each member its own, if there are enough.
            is_regular = len(members) >= 8 and summary.is_regular
            _solve_blocks(
                summary.correlations, summary.means, summary.priors, largest, summary.tol,
                summary.gap, is_regular, columns, bounds, repeats, slopes, states,
            )  # fmt: skip
        for index in np.flatnonzero(states != _SOLVED):
            span = slice(bounds[index], bounds[index + 1])
            if states[index] == _UNSOLVED:
                slopes[span] = summary.solve_alone(columns[span], repeats[span])
            slopes[span] = summary.cut_between(columns[span], slopes[span])
        distances = _finish(summary.means, summary.scales, columns, bounds, slopes)
        centres = np.repeat(summary.centre[columns, None], slopes.shape[1], axis=1)
        biases = summary.log_priors - distances / 2
        return FittedDiscriminant(
            columns, bounds, centres, slopes, biases, 1, shared_summary=summary.classes
        )


@kernel
def _finish(
    means: np.ndarray,
    scales: np.ndarray,
    columns: np.ndarray,
    bounds: np.ndarray,
    slopes: np.ndarray,
) -> np.ndarray:
    """Put `slopes` in the columns' units. Returns each class's squared distance from the centre."""
    distances = np.zeros((len(bounds) - 1, slopes.shape[1]))
    for member in range(len(distances)):
        for j in range(bounds[member], bounds[member + 1]):
            for label in range(slopes.shape[1]):
                distances[member, label] += slopes[j, label] * means[columns[j], label]
                slopes[j, label] *= scales[columns[j]]
    return distances


@kernel
def _contrasts(X: np.ndarray, y: np.ndarray, n_classes: int, scales: np.ndarray) -> np.ndarray:
    """Each row less the mean of its class so far (Helmert contrasts), scaled.

    They have the scatter of the plain residuals, but no redundant row for each class.
    """
    sizes, means = np.zeros(n_classes), np.zeros((n_classes, X.shape[1]))
    result, n_kept = np.zeros(X.shape), 0
    for row in range(len(X)):
        sizes[y[row]] += 1
        share, mean, contrast = 1 / sizes[y[row]], means[y[row]], result[n_kept]
        weight = np.sqrt(1 - share)
        for column in range(len(contrast)):
            gap = X[row, column] - mean[column]
            mean[column] += share * gap
            contrast[column] = gap * weight * scales[column]
        n_kept += share < 1
    return result[: max(n_kept, 1)]


@kernel
def _solve_blocks(
    correlations: np.ndarray,
    means: np.ndarray,
    priors: np.ndarray,
    largest: int,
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
        if bounds[member + 1] - bounds[member] > largest:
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
