"""Choices made from the training data: tuned sizes and parameters, selected members, and weights.

All of them see a `Workbench` only, so none can see a test row.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rsm_bench.ensemble.combine import UNWEIGHTED
from rsm_bench.ensemble.held_out import Cell, best_candidates, ensemble_merits, member_merits
from rsm_bench.ensemble.sampling import Draw, Sampling, count_of
from rsm_bench.ensemble.weighting import univariate_weights
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.base import is_count
from rsm_bench.learners.traits import final_step, has_probabilities
from rsm_bench.metrics import Metric

TUNING_GRID = ("sqrt", 0.1, 0.25, "half", 0.75, 1.0)
_NO_LABELS = "Tuning, weighting and selecting need labels, and a detector has none."
Choice = dict[str, Any]  # values for some of an estimator's parameters


@dataclass(frozen=True)
class Recipe:
    """A sampling plan, whose `max_features` may be "tuned", and what else is learnt."""

    sampling: Sampling = field(default_factory=Sampling)
    vote_weights: str | None = None
    candidates: int = 1  # subspaces drawn for each one kept
    tunes_splits: bool = False  # tune the learner's own `max_features`, as for a forest
    single: bool = False  # its one member is scored on its own outputs, whatever the rule

    @property
    def tunes_size(self) -> bool:
        return _says(self.sampling.max_features, "tuned")

    @property
    def searches(self) -> bool:
        """Whether it cross-validates inside the training set."""
        return bool(
            self.tunes_size or self.tunes_splits or self.vote_weights or self.candidates > 1
        )

    def check(self, task: str, rule: str, estimator: Any, metric: Metric) -> None:
        if self.vote_weights is not None and not _says(self.vote_weights, "cv"):
            raise unknown("vote_weights", self.vote_weights, [None, "cv"])
        if not is_count(self.candidates):
            raise UserError(f"candidates={self.candidates!r} must be a whole number of at least 1.")
        if self.vote_weights and rule in UNWEIGHTED:
            raise UserError(f"The {rule} rule cannot weight its members. Choose another rule.")
        if self.searches:
            check_search(task, estimator, metric)
        if task == "detection" and _says(self.sampling.feature_weights, "univariate"):
            raise UserError(_NO_LABELS)


def check_search(task: str, estimator: Any, metric: Metric) -> None:
    """Refuse what cross-validation inside the training rows could not score."""
    if task == "detection":
        raise UserError(_NO_LABELS)
    if metric.reads == "probabilities" and not has_probabilities(estimator):
        raise UserError(
            f"Choosing by {metric.name} needs probabilities, and "
            f"{type(final_step(estimator)).__name__} has none. Choose another metric."
        )


@dataclass(frozen=True)
class Design:
    """The members of an ensemble. For each of `cells`, the ensemble is the first L of them."""

    bench: Workbench
    draw: Draw
    members: np.ndarray
    weights: np.ndarray
    cells: list[Cell]
    tuned: int | None  # the size
    chosen: Choice


def _says(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def designs(
    bench: Workbench, recipe: Recipe, cells: list[Cell], choices: Sequence[Choice] = ()
) -> Iterator[Design]:
    """As few designs as serve all `cells`; just one, unless something is tuned or selected.

    The best of `choices` for the learner's parameters is sought together with the best size.
    """
    plan = recipe.sampling
    if _says(plan.feature_weights, "univariate"):
        plan = replace(plan, feature_weights=univariate_weights(bench))
    sizes = _candidate_sizes(bench, recipe) if recipe.tunes_size or recipe.tunes_splits else [None]
    candidates: list[tuple[int | None, Choice]] = [
        (size, choice | {"max_features": size} if recipe.tunes_splits else choice)
        for size, choice in itertools.product(sizes, choices or [{}])
    ]

    def set_up(size: int | None, choice: Choice) -> tuple[Workbench, Sampling]:
        own = replace(bench, estimator=with_choice(bench.estimator, choice)) if choice else bench
        return own, replace(plan, max_features=size) if recipe.tunes_size else plan

    best = np.zeros(len(cells), int)
    if len(candidates) > 1:
        best = best_candidates(
            candidates, lambda own: ensemble_merits(*set_up(*own), cells, recipe.single)
        )
    for place in np.unique(best):
        served = [cells[index] for index in np.flatnonzero(best == place)]
        yield from _choose_members(*set_up(*candidates[place]), recipe, served, *candidates[place])


def choice_text(choice: Choice) -> str:
    return ",".join(f"{name}={value}" for name, value in choice.items())


def with_choice(estimator: Any, choice: Choice) -> Any:
    return clone(estimator).set_params(**choice)


def _candidate_sizes(bench: Workbench, recipe: Recipe) -> list[int]:
    """The size nearest the usual default comes first, and so wins ties."""
    total = bench.n_drawable if recipe.tunes_size else bench.training.X.shape[1]
    usual = count_of("half" if recipe.tunes_size else "sqrt", total)
    sizes = {count_of(size, total) for size in TUNING_GRID}
    return sorted(sizes, key=lambda size: (abs(size - usual), size))


def _choose_members(
    bench: Workbench,
    plan: Sampling,
    recipe: Recipe,
    cells: list[Cell],
    tuned: int | None,
    chosen: Choice,
) -> Iterator[Design]:
    draw, drawn = bench.draw(plan), np.arange(max(cells)[0] * recipe.candidates)
    weights = np.ones(len(drawn))
    if recipe.vote_weights or recipe.candidates > 1:
        merits, evidence = member_merits(bench, plan, drawn)
        if recipe.vote_weights:
            weights = evidence
    if recipe.candidates == 1:
        yield Design(bench, draw, drawn, weights, cells, tuned, chosen)
        return
    for n_members in dict(cells):
        kept = np.argsort(-merits[: n_members * recipe.candidates], kind="stable")[:n_members]
        served = [cell for cell in cells if cell[0] == n_members]
        yield Design(bench, draw, kept, weights[kept], served, tuned, chosen)
