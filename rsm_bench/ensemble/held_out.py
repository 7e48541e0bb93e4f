"""Score ensembles and members by cross-validation inside the training rows.

The folds' predictions are pooled before they are scored, so a rare class need not be in each.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from rsm_bench.ensemble.combiners.tally import reads_labels
from rsm_bench.ensemble.draw import Draw, RowDraw
from rsm_bench.ensemble.recipe import Recipe
from rsm_bench.ensemble.weighting import VoteWeight
from rsm_bench.ensemble.workbench import Workbench, spans
from rsm_bench.learners.outputs import Outputs, Wanted
from rsm_bench.metrics import Predicted

T = TypeVar("T")

_HELD_VALUES = 2**23  # of members' held-out outputs, in memory at once


class Readout(NamedTuple):
    """One way to read an ensemble: its first L members, combined by one rule."""

    L: int
    rule: str


def best_candidates(
    candidates: Sequence[T], merits_of: Callable[[T], list[float] | float]
) -> np.ndarray:
    """For each of the merits, the place of the first candidate that is best in it.

    One that cannot be fitted, such as more neighbours than an inner fold has rows, is passed over.
    """
    merits, errors = {}, []
    for place, candidate in enumerate(candidates):
        try:
            merits[place] = merits_of(candidate)
        except ValueError as error:
            errors.append(error)
    if not merits:
        raise errors[0]
    return np.array(list(merits))[np.argmax(list(merits.values()), axis=0)]


def ensemble_merits(bench: Workbench, recipe: Recipe, readouts: list[Readout]) -> list[float]:
    """Each readout's merit by the bench's metric. The sampler is fitted on each inner fold."""
    combiners = {readout: recipe.combiner_for(readout.rule) for readout in readouts}
    needs_labels = recipe.single or reads_labels(combiners.values())
    wanted = bench.wanted(needs_labels, scores=bench.metric.reads == "scores")
    rows = RowDraw.of(
        recipe.max_samples, len(bench.training.y), recipe.bootstrap, bench.training.seed
    )
    by_fold: dict[Readout, list[Predicted]] = {readout: [] for readout in readouts}
    for inner, queries in bench.inner_benches:
        inner_recipe = replace(recipe, max_samples=rows.scaled_to(len(inner.training.y)).sizes)
        draw, tally = inner_recipe.draw(inner, max(readouts).L), inner.tally(combiners.values())
        for place, outputs, _ in inner.stream(draw, queries, dict(readouts), wanted):
            tally.add(outputs, np.ones(len(outputs)))
            for readout, combiner in combiners.items():
                if place.stop == readout.L:
                    predicted = inner.alone(outputs) if recipe.single else tally.predicted(combiner)
                    by_fold[readout].append(predicted)
    truth = bench.held_out_truth
    return [bench.metric.merit(truth, Predicted.joined(by_fold[readout])) for readout in readouts]


def member_merits(bench: Workbench, draw: Draw) -> tuple[np.ndarray, np.ndarray]:
    """Each member's merit by the bench's metric, and the weight that its vote has earned."""
    metric, training, truth = bench.metric, bench.training, bench.held_out_truth
    needs_labels = training.task == "classification" and metric.reads == "predictions"
    wanted = bench.wanted(needs_labels, scores=metric.reads == "scores")

    def read(outputs: Outputs) -> np.ndarray:
        if outputs.labels is not None:
            return outputs.labels
        if training.task == "regression":
            return outputs.values[:, 0]
        return outputs.values if outputs.decisions is None else outputs.decisions

    n_values = len(training.y) * (1 if needs_labels else training.n_outputs)
    vote_weight, merits, weights = VoteWeight(metric, truth), [], []
    for start, stop in spans([len(draw)], max(1, _HELD_VALUES // n_values)):
        for reading in _held_out(bench, draw.take(np.arange(start, stop)), wanted, read):
            predicted = Predicted(reading, has_probabilities=True)  # any reading gives `reading`
            merits.append(metric.merit(truth, predicted))
            weights.append(vote_weight(merits[-1], predicted))
    return np.array(merits), np.array(weights)


def held_out_values(bench: Workbench, draw: Draw) -> np.ndarray:
    """The members' `Outputs.values` on the inner folds' held-out rows in turn."""
    return _held_out(bench, draw, Wanted(), lambda outputs: outputs.values)


def _held_out(
    bench: Workbench, draw: Draw, wanted: Wanted, read: Callable[[Outputs], np.ndarray]
) -> np.ndarray:
    """Fit the members, with the attributes that they have, on each inner fold, and `read` them."""
    by_fold = []
    for inner, queries in bench.inner_benches:
        inner_draw = replace(draw, rows=draw.rows.scaled_to(len(inner.training.y)))
        batches = inner.stream(inner_draw, queries, [len(draw)], wanted)
        by_fold.append(np.concatenate([read(outputs) for _, outputs, _ in batches]))
    return np.concatenate(by_fold, axis=-1)
