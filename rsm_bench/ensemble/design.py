"""Choices made from the training data: a tuned size, selected members, and weights.

All of them see a `Workbench` only, so none can see a test row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rsm_bench.ensemble.combine import UNWEIGHTED, Tally, add_votes, top_classes
from rsm_bench.ensemble.sampling import Draw, Sampling, count_of, counts_of
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.additive import class_moments
from rsm_bench.learners.base import Training, dense, is_count

Cell = tuple[int, str]  # an ensemble size and a combining rule

TUNING_GRID = ("sqrt", 0.1, 0.25, "half", 0.75, 1.0)
_LEAST_WEIGHT = 1e-9  # so that members that are all at chance vote equally


@dataclass(frozen=True)
class Recipe:
    """A sampling plan, whose `max_features` may be "tuned", and what else is learnt."""

    sampling: Sampling = field(default_factory=Sampling)
    vote_weights: str | None = None
    candidates: int = 1  # subspaces drawn for each one kept
    tunes_splits: bool = False  # tune the learner's own `max_features`, as for a forest

    @property
    def tunes_size(self) -> bool:
        return _says(self.sampling.max_features, "tuned")

    @property
    def searches(self) -> bool:
        """Whether it cross-validates inside the training set."""
        return bool(
            self.tunes_size or self.tunes_splits or self.vote_weights or self.candidates > 1
        )

    def check(self, task: str, rule: str) -> None:
        if self.vote_weights is not None and not _says(self.vote_weights, "cv"):
            raise unknown("vote_weights", self.vote_weights, [None, "cv"])
        if not is_count(self.candidates):
            raise UserError(f"candidates={self.candidates!r} must be a whole number of at least 1.")
        if self.vote_weights and rule in UNWEIGHTED:
            raise UserError(f"The {rule} rule cannot weight its members. Choose another rule.")
        if task == "detection" and (
            self.searches or _says(self.sampling.feature_weights, "univariate")
        ):
            raise UserError("Tuning, weighting and selecting need labels, and a detector has none.")


@dataclass(frozen=True)
class Design:
    """The members of an ensemble. Each of `cells` is served by a prefix of them."""

    bench: Workbench
    draw: Draw
    members: np.ndarray
    weights: np.ndarray
    cells: list[Cell]
    tuned: int | None


def _says(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def designs(bench: Workbench, recipe: Recipe, cells: list[Cell]) -> Iterator[Design]:
    """As few designs as serve all `cells`; just one, unless the recipe tunes or selects."""
    plan = recipe.sampling
    if _says(plan.feature_weights, "univariate"):
        plan = replace(plan, feature_weights=univariate_weights(bench))
    if not (recipe.tunes_size or recipe.tunes_splits):
        yield from _choose_members(bench, plan, recipe, cells, None)
        return

    def variant(base: Workbench, size: int) -> tuple[Workbench, Sampling]:
        if recipe.tunes_size:
            return base, replace(plan, max_features=size)
        return replace(base, estimator=clone(base.estimator).set_params(max_features=size)), plan

    total = len(bench.bounds) - 1 if recipe.tunes_size else bench.training.X.shape[1]
    # Nearest to the usual default first, so that it wins ties.
    usual = count_of("half" if recipe.tunes_size else "sqrt", total)
    sizes = sorted(
        {count_of(size, total) for size in TUNING_GRID}, key=lambda d: (abs(d - usual), d)
    )
    losses = np.zeros((len(sizes), len(cells)))
    for inner, queries, rows in bench.inner_folds if len(sizes) > 1 else []:
        for own_losses, size in zip(losses, sizes, strict=True):
            own, own_plan = variant(inner, size)
            draw = own.draw(_for_inner_fold(own_plan, bench, inner))
            members, tally = (
                np.arange(max(cells)[0]),
                Tally(own.training.task, dict.fromkeys(r for _, r in cells)),
            )
            for place, outputs, _ in own.stream(draw, members, queries, dict(cells)):
                tally.add(outputs, np.ones(len(outputs)))
                for index, (n_members, rule) in enumerate(cells):
                    if n_members == place.stop:
                        own_losses[index] += _loss(bench, tally.result(rule), rows)
    best = losses.argmin(axis=0)
    for choice in np.unique(best):
        served = [cell for cell, own in zip(cells, best, strict=True) if own == choice]
        yield from _choose_members(*variant(bench, sizes[choice]), recipe, served, sizes[choice])


def _for_inner_fold(plan: Sampling, outer: Workbench, inner: Workbench) -> Sampling:
    """The plan with its numbers of rows scaled down to the inner fold's size."""
    n_outer, n_inner = len(outer.training.y), len(inner.training.y)
    counts = counts_of(plan.max_samples, n_outer, "max_samples")
    shrunk = type(counts)(max(1, count * n_inner // n_outer) for count in counts)
    return replace(plan, max_samples=shrunk)


def _row_shares(training: Training) -> np.ndarray:
    weights = training.row_weights
    return weights / weights.sum()


def _loss(bench: Workbench, combined: np.ndarray, rows: np.ndarray) -> float:
    y = bench.training.y[rows]
    errors = combined.argmax(axis=0) != y if combined.ndim == 2 else (combined - y) ** 2
    return float(errors @ bench.training.row_weights[rows])


def _choose_members(
    bench: Workbench, plan: Sampling, recipe: Recipe, cells: list[Cell], tuned: int | None
) -> Iterator[Design]:
    draw, pool = bench.draw(plan), np.arange(max(cells)[0] * recipe.candidates)
    weights = np.ones(len(pool))
    if recipe.vote_weights or recipe.candidates > 1:
        losses, chance = _held_out_losses(bench, plan, pool)
        if recipe.vote_weights:
            weights = _evidence(losses, chance, bench)
    if recipe.candidates == 1:
        yield Design(bench, draw, pool, weights, cells, tuned)
        return
    for n_members in dict(cells):
        kept = np.argsort(losses[: n_members * recipe.candidates], kind="stable")[:n_members]
        served = [cell for cell in cells if cell[0] == n_members]
        yield Design(bench, draw, kept, weights[kept], served, tuned)


def _held_out_losses(
    bench: Workbench, plan: Sampling, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each member's cross-validated error rate or squared error, and what chance would give."""
    y, shares = bench.training.y, _row_shares(bench.training)
    is_regression = bench.training.task == "regression"
    losses, predicted = np.zeros(len(members)), np.zeros((bench.training.n_outputs, len(members)))
    for inner, queries, rows in bench.inner_folds:
        draw = inner.draw(_for_inner_fold(plan, bench, inner))
        for place, outputs, _ in inner.stream(draw, members, queries, [len(members)]):
            if is_regression:
                errors = (outputs[:, 0] - y[rows]) ** 2
            else:
                labels = top_classes(outputs)
                errors = labels != y[rows]
                own = np.zeros((len(predicted), len(labels)))
                add_votes(own, labels.T.copy(), shares[rows])
                predicted[:, place] += own
            losses[place] += (errors * shares[rows]).sum(axis=1)
    if is_regression:
        return losses, np.full(len(members), ((y - y @ shares) ** 2) @ shares)
    # As in Cohen's kappa: the error of guessing with the member's own class frequencies.
    priors = np.bincount(y, shares, len(predicted))
    return losses, 1 - (priors[:, None] * predicted).sum(axis=0)


def _evidence(losses: np.ndarray, chance: np.ndarray, bench: Workbench) -> np.ndarray:
    """The log odds of being right, over those of chance; for regression, the log error ratio."""
    margin = 0.5 / len(bench.training.y)
    if bench.training.task == "regression":
        floor = margin * (chance[0] or 1.0)
        gain = np.log((chance + floor) / (losses + floor))
    else:
        gain = np.log((1 - losses + margin) / (losses + margin))
        gain -= np.log((1 - chance + margin) / (chance + margin))
    return np.maximum(gain, _LEAST_WEIGHT)


def univariate_weights(bench: Workbench) -> np.ndarray:
    """Each attribute's best correlation with the target; for classes, the correlation ratio."""
    training, shares = bench.training, _row_shares(bench.training)
    pooled = replace(training, y=np.zeros(len(shares), np.int64), classes=None, weights=shares)
    _, centre, variance = class_moments(pooled)
    if training.task == "regression":
        target = training.y - training.y @ shares
        covariance = (dense(training.X) - centre.T).T @ (target * shares)
        explained = covariance**2 / (target**2 @ shares or 1.0)
    else:
        totals, means, _ = class_moments(replace(training, weights=shares))
        explained = (means - centre) ** 2 @ totals
    correlations = np.sqrt(explained / np.where(variance > 0, variance, np.inf)[:, 0])
    return np.maximum(np.maximum.reduceat(correlations, bench.bounds[:-1]), _LEAST_WEIGHT)
