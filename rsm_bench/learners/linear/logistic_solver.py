"""Minimise a logistic objective by L-BFGS, with the columns' covariance as its first Hessian.

It stops by scikit-learn's rule: no entry of the gradient exceeds `tol`, or the objective has
ceased to fall. Where the classes are separable the gradient is small long before the minimum, so
the solver also goes on until the penalty proves that the objective is near its least.
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import LANES, address, advance, load, store
from rsm_bench.kernels.tiles import add_inner_products, empty_aligned, tile_at
from rsm_bench.learners.linear.logistic_loss import Objective, evaluate, slopes_and_intercepts
from rsm_bench.learners.linear.pseudo_inverse import factorise_regular, padded, solve_factored

_HISTORY, _TILES_AT_ONCE = 6, 16
_ROUNDING = 64 * np.finfo(np.float64).eps  # scikit-learn's `ftol`
_MOST_IDLE = 4  # steps in a row that lower neither the objective nor its gradient
_NOTICEABLE = 100  # times `tol`, as a share of the objective
_SUFFICIENT, _MOST_TRIALS = 1e-4, 50  # of the line search
_RIDGE = 1 + 1e-10  # keeps a covariance regular when its columns dwarf the penalty


class Curvature(NamedTuple):
    """A Hessian for each score, in which the intercept is parted from the slopes by `means`.

    `factor` and `pivots` are as from `factorise`. Without them, `inverses` stand in.
    """

    factor: np.ndarray
    pivots: np.ndarray
    inverses: np.ndarray
    means: np.ndarray
    of_intercept: float


@kernel
def curvature_of(
    scatter: np.ndarray,
    inverses: np.ndarray,
    means: np.ndarray,
    total: float,
    penalties: np.ndarray,
) -> Curvature:
    """From the columns' weighted scatter about `means`, which may be empty."""
    hessian = padded(len(scatter), len(scatter))
    for i in range(len(scatter)):
        for j in range(len(scatter)):
            hessian[i, j] = scatter[i, j]
        hessian[i, i] = scatter[i, i] * _RIDGE + penalties[i]
    factor, pivots = factorise_regular(hessian, 0.0)
    return Curvature(factor, pivots, inverses, means, total)


@kernel
def _measured_curvature(
    objective: Objective, curvatures: np.ndarray, inverses: np.ndarray
) -> Curvature:
    """With each row weighted by its own second derivative."""
    tiles, (n_tiles, d, _) = objective.tiles, objective.tiles.shape
    total, means, scatter = curvatures.sum() + 1e-300, np.zeros(d), np.zeros((d, d))
    weighted = empty_aligned(d * _TILES_AT_ONCE * LANES).reshape(d, -1)
    for first in range(0, n_tiles, _TILES_AT_ONCE):
        size, start = min(_TILES_AT_ONCE, n_tiles - first), tile_at(tiles, first)
        weights = advance(address(curvatures), first * LANES)
        for tile in range(size):
            for j in range(d):
                values = load(start, (tile * d + j) * LANES) * load(weights, tile * LANES)
                store(address(weighted[j]), tile * LANES, values)
        add_inner_products(
            address(weighted), weighted.shape[1], d, start, size, d, address(scatter)
        )
        if objective.has_intercept:
            add_inner_products(weights, 0, 1, start, size, d, address(means))
    _assign(means, 1 / total, means)
    for j in range(d):
        _add(scatter[j], -total * means[j], means)
    return curvature_of(scatter, inverses, means, total, objective.penalties)


@inlined
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@inlined
def _assign(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = factor * source[i]


@kernel
def _divide(objective: Objective, curvature: Curvature, vector: np.ndarray) -> None:
    """Multiply `vector` by the inverse of the Hessian."""
    slopes, intercepts = slopes_and_intercepts(objective, vector)
    n_scores, d = slopes.shape
    for score in range(n_scores):
        _add(slopes[score], -intercepts[score], curvature.means)
    if len(curvature.pivots):
        sides = padded(n_scores, d)
        for score in range(n_scores):
            _assign(sides[score, :d], 1.0, slopes[score])
        solved = solve_factored(curvature.factor, curvature.pivots, sides)
        for score in range(n_scores):
            _assign(slopes[score], 1.0, solved[score])
    else:
        for score in range(n_scores):
            for j in range(d):
                slopes[score, j] *= curvature.inverses[j]
    for score in range(n_scores):
        shift = np.dot(slopes[score], curvature.means)
        intercepts[score] = intercepts[score] / curvature.of_intercept - shift


@kernel
def _has_converged(
    objective: Objective, value: float, gradient: np.ndarray, centres: np.ndarray, tol: float
) -> bool:
    """`tol` applies to the gradient for the columns as they were before centring."""
    slopes, intercepts = slopes_and_intercepts(objective, gradient)
    for score in range(len(slopes)):
        is_steep, slope = abs(intercepts[score]) > tol, address(slopes[score])
        for j in range(len(centres)):
            is_steep |= abs(slope[j] + centres[j] * intercepts[score]) > tol
        if is_steep:
            return False
    most_to_gain = np.dot(gradient, gradient) / (2 * objective.penalties.min())
    return most_to_gain <= _NOTICEABLE * tol * value


@inlined
def _passes_to_measure(objective: Objective) -> float:
    """The cost of `_measured_curvature` and of using it, in passes over the table."""
    if not len(objective.tiles):
        return np.inf
    d, n_rows = len(objective.penalties), objective.shares.size
    return (d / 3 + d * d / (2 * n_rows)) / objective.n_scores + 60 * d / n_rows


@kernel
def minimise(
    objective: Objective,
    curvature: Curvature,
    scale: float,
    centres: np.ndarray,
    tol: float,
    parameters: np.ndarray,
) -> int:
    """Move `parameters` to the minimum, and return the number of steps.

    `scale` shortens the first step.
    """
    size = len(parameters)
    steps, changes = np.empty((_HISTORY, size)), np.empty((_HISTORY, size))  # of the gradient
    products, amounts = np.empty(_HISTORY), np.empty(_HISTORY)
    gradient, trial, trial_gradient = np.empty(size), np.empty(size), np.empty(size)
    direction, curvatures = np.empty(size), np.empty(objective.shares.shape)
    value = evaluate(objective, parameters, gradient, curvatures)
    n_steps = n_remembered = n_idle = 0
    least_steepness = np.inf
    next_measuring = max(4.0, 2 * _passes_to_measure(objective))
    while np.isfinite(value):
        if _has_converged(objective, value, gradient, centres, tol):
            return n_steps
        if n_steps >= next_measuring:
            curvature = _measured_curvature(objective, curvatures, curvature.inverses)
            next_measuring = 2 * next_measuring + 3
        remembered = range(max(0, n_remembered - _HISTORY), n_remembered)
        if n_remembered:
            last = (n_remembered - 1) % _HISTORY
            _assign(direction, 1.0, changes[last])
            _divide(objective, curvature, direction)
            scale = products[last] / np.dot(direction, changes[last])
        _assign(direction, -1.0, gradient)
        for age in range(len(remembered)):
            slot = (n_remembered - 1 - age) % _HISTORY
            amounts[slot] = np.dot(steps[slot], direction) / products[slot]
            _add(direction, -amounts[slot], changes[slot])
        _divide(objective, curvature, direction)
        _assign(direction, scale, direction)
        for number in remembered:
            slot = number % _HISTORY
            correction = np.dot(changes[slot], direction) / products[slot]
            _add(direction, amounts[slot] - correction, steps[slot])

        slope = np.dot(gradient, direction)
        if not np.isfinite(slope):
            break
        length, trial_value = 1.0, np.inf
        for _ in range(_MOST_TRIALS):
            _assign(trial, 1.0, parameters)
            _add(trial, length, direction)
            trial_value = evaluate(objective, trial, trial_gradient, curvatures)
            if trial_value <= value * (1 + _ROUNDING) + _SUFFICIENT * length * slope:
                break
            # The lowest point of the parabola through what is known, within limits.
            share = -slope * length / (2 * (trial_value - value - slope * length))
            length *= min(share, 0.5) if share > 0.1 else 0.1
        if not trial_value <= value * (1 + _ROUNDING):
            return n_steps
        slot = n_remembered % _HISTORY
        product = length * (np.dot(trial_gradient, direction) - slope)
        if product > 0:
            _assign(steps[slot], length, direction)
            _assign(changes[slot], 1.0, trial_gradient)
            _add(changes[slot], -1.0, gradient)
            products[slot], n_remembered = product, n_remembered + 1
        _assign(parameters, 1.0, trial)
        gradient, trial_gradient, n_steps = trial_gradient, gradient, n_steps + 1
        steepness = np.dot(gradient, gradient)
        has_gained = trial_value < value * (1 - _ROUNDING) or steepness < least_steepness / 2
        n_idle = 0 if has_gained else n_idle + 1
        if n_idle == _MOST_IDLE:
            return n_steps
        value, least_steepness = trial_value, min(steepness, least_steepness)
    parameters[:] = np.nan  # the columns overflowed
    return n_steps
