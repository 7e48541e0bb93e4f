"""The objective of logistic regression and its gradient, in one pass over a member's table.

The parameters are one flat vector: a row of slopes for each score, and then the intercepts. Two
classes have one score, that of the second; more classes have one each.
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    absolute,
    address,
    advance,
    broadcast,
    exp,
    higher_of,
    lane_sum,
    load,
    log,
    multiply_add,
    store,
    where,
)
from rsm_bench.kernels.tiles import add_inner_products, empty_aligned, multiply, tile_at
from rsm_bench.learners.linear.additive import exponentiate
from rsm_bench.learners.nonzeros import Nonzeros

_CACHED_CELLS = 2**15  # of a block of rows, which each pass reads twice


class Objective(NamedTuple):
    """The mean loss, plus half the sum of penalty * slope ** 2.

    The table is in `tiles` or, if there are none, in `nonzeros`.
    """

    tiles: np.ndarray
    nonzeros: Nonzeros  # by row
    # These two are padded to whole vectors, with rows that have no share of the weight.
    labels: np.ndarray
    shares: np.ndarray
    penalties: np.ndarray
    n_scores: int
    has_intercept: bool


@inlined
def _two_class_residuals(scores: Pointer, truth: Lanes, share: Lanes) -> tuple[Lanes, Lanes]:
    score, sign = load(scores, 0), where(truth > 0, broadcast(-1.0), 1.0)
    against = sign * score  # the log odds against the row's own class
    odds = exp(0.0 - absolute(score))
    larger = 1.0 / (1.0 + odds)
    store(scores, 0, share * sign * where(against > 0.0, larger, odds * larger))
    return higher_of(against, broadcast(0.0)) + log(1.0 + odds), odds * larger * larger


@inlined
def _residuals(
    scores: Pointer, stride: int, n_scores: int, truth: Lanes, share: Lanes
) -> tuple[Lanes, Lanes]:
    """Replace sixteen rows' scores by the derivatives of their weighted losses.

    Returns the rows' losses, and their second derivatives averaged over the scores.
    """
    if n_scores == 1:
        return _two_class_residuals(scores, truth, share)
    of_truth = variance = broadcast(0.0)
    for label in range(n_scores):
        of_truth = where(truth == label, load(scores, label * stride), of_truth)
    highest, total = exponentiate(scores, stride, n_scores)
    scale = 1.0 / total
    for label in range(n_scores):
        chance = load(scores, label * stride) * scale
        variance = multiply_add(chance, 1.0 - chance, variance)
        store(scores, label * stride, share * where(truth == label, chance - 1.0, chance))
    return highest - of_truth + log(total), variance * (1 / n_scores)


@kernel
def _sparse_scores(X: Nonzeros, slopes: np.ndarray, scores: np.ndarray) -> None:
    columns, values, bounds = address(X.places), address(X.values), address(X.bounds)
    n_scores, d = slopes.shape
    if n_scores == 1:
        for row in range(len(X.bounds) - 1):
            total = other = 0.0  # two sums in turn, so that neither waits for its last addition
            for entry in range(bounds[row], bounds[row + 1]):
                total, other = other, total + values[entry] * address(slopes)[columns[entry]]
            scores[0, row] = total + other
        return
    memory = empty_aligned((d + 1) * LANES)  # the slopes with a score to a lane, and a row's sums
    by_column, sums = address(memory), advance(address(memory), d * LANES)
    for first in range(0, n_scores, LANES):
        size = min(LANES, n_scores - first)
        for j in range(d):
            store(by_column, j * LANES, 0.0)
            for lane in range(size):
                by_column[j * LANES + lane] = address(slopes)[(first + lane) * d + j]
        for row in range(len(X.bounds) - 1):
            totals = others = broadcast(0.0)
            for entry in range(bounds[row], bounds[row + 1]):
                terms = load(by_column, columns[entry] * LANES)
                totals, others = others, multiply_add(terms, values[entry], totals)
            store(sums, 0, totals + others)
            for lane in range(size):
                scores[first + lane, row] = sums[lane]
    memory[0] = 0  # keeps the array alive while its address is used


@kernel
def _add_sparse_gradient(X: Nonzeros, residuals: np.ndarray, gradient: np.ndarray) -> None:
    columns, values, bounds = address(X.places), address(X.values), address(X.bounds)
    n_scores, d = gradient.shape
    if n_scores == 1:
        for row in range(len(X.bounds) - 1):
            residual = residuals[0, row]
            for entry in range(bounds[row], bounds[row + 1]):
                address(gradient)[columns[entry]] += values[entry] * residual
        return
    memory = empty_aligned((d + 1) * LANES)
    by_column, of_row = address(memory), advance(address(memory), d * LANES)
    for first in range(0, n_scores, LANES):
        memory[:], size = 0, min(LANES, n_scores - first)
        for row in range(len(X.bounds) - 1):
            for lane in range(size):
                of_row[lane] = residuals[first + lane, row]
            factors = load(of_row, 0)
            for entry in range(bounds[row], bounds[row + 1]):
                place = columns[entry] * LANES
                store(
                    by_column, place, multiply_add(factors, values[entry], load(by_column, place))
                )
        for j in range(d):
            for lane in range(size):
                address(gradient)[(first + lane) * d + j] += by_column[j * LANES + lane]
    memory[0] = 0


@kernel
def slopes_and_intercepts(
    objective: Objective, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Views of the slopes, shaped (scores, columns), and of the intercepts."""
    n_scores, d = objective.n_scores, len(objective.penalties)
    return parameters[: n_scores * d].reshape(n_scores, d), parameters[n_scores * d :]


@kernel
def evaluate(
    objective: Objective, parameters: np.ndarray, gradient: np.ndarray, curvatures: np.ndarray
) -> float:
    """The objective's value. Writes its `gradient`, and each row's weighted second derivative."""
    slopes, intercepts = slopes_and_intercepts(objective, parameters)
    of_slopes, of_intercepts = slopes_and_intercepts(objective, gradient)
    (n_scores, d), n_rows, tiles = slopes.shape, len(objective.shares), objective.tiles
    for score in range(n_scores):
        of_intercepts[score] = 0
        for j in range(d):
            of_slopes[score, j] = objective.penalties[j] * slopes[score, j]
    width = n_rows
    if len(tiles):  # an odd number of vectors, at which the scores do not compete for cache lines
        width = min(
            n_rows, (min(max(_CACHED_CELLS // (d + n_scores), 256), 1024) // LANES | 1) * LANES
        )
    scores, losses = empty_aligned(n_scores * width).reshape(n_scores, width), broadcast(0.0)
    if not len(tiles):
        scores[:, -LANES:] = 0
        _sparse_scores(objective.nonzeros, slopes, scores)
    for start in range(0, n_rows, width):
        size = min(width, n_rows - start)
        for row in range(0, size if len(tiles) else 0, LANES):
            tile, lanes = tile_at(tiles, (start + row) // LANES), advance(address(scores), row)
            multiply(address(slopes), (d, 1), n_scores, tile, d, lanes, width, False)
        for row in range(0, size, LANES):
            lanes, share = (
                advance(address(scores), row),
                load(address(objective.shares), start + row),
            )
            for score in range(n_scores):
                store(lanes, score * width, load(lanes, score * width) + intercepts[score])
            truth = load(address(objective.labels), start + row)
            loss, curvature = _residuals(lanes, width, n_scores, truth, share)
            losses = multiply_add(share, loss, losses)
            store(address(curvatures), start + row, share * curvature)
        for score in range(n_scores if objective.has_intercept else 0):
            total = broadcast(0.0)
            for row in range(0, size, LANES):
                total += load(address(scores), score * width + row)
            of_intercepts[score] += lane_sum(total)
        if len(tiles):
            first = tile_at(tiles, start // LANES)
            add_inner_products(
                address(scores), width, n_scores, first, size // LANES, d, address(of_slopes)
            )
    if not len(tiles):
        _add_sparse_gradient(objective.nonzeros, scores, of_slopes)
    penalty = 0.0
    for score in range(n_scores):
        penalty += _weighted_squares(slopes[score], objective.penalties)
    return lane_sum(losses) + penalty / 2


@inlined
def _weighted_squares(values: np.ndarray, weights: np.ndarray) -> float:
    totals, n_whole, rest = broadcast(0.0), len(values) // LANES * LANES, 0.0
    for i in range(0, n_whole, LANES):
        lanes = load(address(values), i)
        totals = multiply_add(lanes * lanes, load(address(weights), i), totals)
    for i in range(n_whole, len(values)):
        rest += values[i] ** 2 * weights[i]
    return lane_sum(totals) + rest
