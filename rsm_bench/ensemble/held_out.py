"""Score ensembles and members by cross-validation inside the training rows.

The folds' predictions are pooled before they are scored, so a rare class need not be in each.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from rsm_bench.ensemble.sampling import Draw, Sampling, counts_of
from rsm_bench.ensemble.weighting import VoteWeight
from rsm_bench.ensemble.workbench import Workbench, spans
from rsm_bench.learners.outputs import Outputs, Wanted
from rsm_bench.metrics import Predicted

T = TypeVar("T")
Cell = tuple[int, str]  # an ensemble size and a combining rule

_HELD_VALUES = 2**23  # of members' held-out outputs, in memory at once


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


def ensemble_merits(
    bench: Workbench, plan: Sampling, cells: list[Cell], single: bool = False
) -> list[float]:
    """The ensemble's merit by the bench's metric, for each size and rule in `cells`.

    A `single` member is scored on its own outputs, whatever the rule.
    """
    members, rules = np.arange(max(cells)[0]), {rule for _, rule in cells}
    wanted = bench.wanted(labels=single or "hard" in rules, scores=bench.metric.reads == "scores")
    by_fold: dict[Cell, list[Predicted]] = {cell: [] for cell in cells}
    for inner, queries in bench.inner_benches:
        draw, tally = _inner_draw(plan, bench, inner), inner.tally(rules)
        for place, outputs, _ in inner.stream(draw, members, queries, dict(cells), wanted):
            tally.add(outputs, np.ones(len(outputs)))
            for size, rule in by_fold:
                if size == place.stop:
                    by_fold[size, rule].append(
                        inner.alone(outputs) if single else tally.predicted(rule)
                    )
    truth = bench.held_out_truth
    return [bench.metric.merit(truth, Predicted.joined(by_fold[cell])) for cell in cells]


def member_merits(
    bench: Workbench, plan: Sampling, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each member's merit by the bench's metric, and the weight that its vote has earned."""
    metric, training, truth = bench.metric, bench.training, bench.held_out_truth
    reads_labels = training.task == "classification" and metric.reads == "predictions"
    wanted = bench.wanted(labels=reads_labels, scores=metric.reads == "scores")
    n_values = len(training.y) * (1 if reads_labels else training.n_outputs)
    vote_weight, merits, weights = VoteWeight(metric, truth), [], []
    for start, stop in spans([len(members)], max(1, _HELD_VALUES // n_values)):
        for reading in _held_out_readings(bench, plan, members[start:stop], wanted):
            predicted = Predicted(reading, has_probabilities=True)  # any reading gives `reading`
            merits.append(metric.merit(truth, predicted))
            weights.append(vote_weight(merits[-1], predicted))
    return np.array(merits), np.array(weights)


def _held_out_readings(
    bench: Workbench, plan: Sampling, members: np.ndarray, wanted: Wanted
) -> np.ndarray:
    """For each member, what the metric reads, on the inner folds' test rows in turn."""

    def reading(outputs: Outputs) -> np.ndarray:
        if outputs.labels is not None:
            return outputs.labels
        if bench.training.task == "regression":
            return outputs.values[:, 0]
        return outputs.values if outputs.decisions is None else outputs.decisions

    by_fold = []
    for inner, queries in bench.inner_benches:
        draw = _inner_draw(plan, bench, inner)
        batches = inner.stream(draw, members, queries, [len(members)], wanted)
        by_fold.append(np.concatenate([reading(outputs) for _, outputs, _ in batches]))
    return np.concatenate(by_fold, axis=-1)


def _inner_draw(plan: Sampling, outer: Workbench, inner: Workbench) -> Draw:
    """The plan on an inner fold, with its numbers of rows scaled down to that fold's size."""
    n_outer, n_inner = len(outer.training.y), len(inner.training.y)
    counts = counts_of(plan.max_samples, n_outer, "max_samples")
    shrunk = type(counts)(max(1, count * n_inner // n_outer) for count in counts)
    return inner.draw(replace(plan, max_samples=shrunk))
