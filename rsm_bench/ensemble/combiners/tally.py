"""Combine members as they arrive, by several combiners at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rsm_bench.ensemble.combiners.interface import RunningRule, combined_by
from rsm_bench.ensemble.combiners.rules import add_values
from rsm_bench.learners.outputs import Outputs, top_classes
from rsm_bench.metrics import Predicted, Task


def reads_labels(combiners: Iterable[Any]) -> bool:
    return any(isinstance(each, RunningRule) and each.reads_labels for each in combiners)


class Tally:
    """What some combiners need of the members so far: running totals, or else all outputs.

    `has_probabilities` says whether the members give any.
    """

    def __init__(
        self, task: Task, combiners: Iterable[Any], has_probabilities: bool = True
    ) -> None:
        combiners = list(combiners)
        self._task, self._has_probabilities = task, has_probabilities
        self._rules = {type(each): each for each in combiners if isinstance(each, RunningRule)}
        self._keeps_values = not all(isinstance(each, RunningRule) for each in combiners)
        self._totals: dict[type, np.ndarray] = {}
        self._values: list[np.ndarray] = []
        self._decisions: np.ndarray | None = None
        self._weight = 0.0

    def add(self, outputs: Outputs, weights: np.ndarray) -> None:
        shape = outputs.values.shape[1:]
        for kind, rule in self._rules.items():
            if kind not in self._totals:
                self._totals[kind] = np.full(shape, rule.start)
            rule.add(self._totals[kind], outputs, weights)
        if self._keeps_values:
            self._values.append(outputs.values)
        if outputs.decisions is not None:
            if self._decisions is None:
                self._decisions = np.zeros(shape)
            add_values(self._decisions, outputs.decisions, weights)
        for weight in weights.tolist():
            self._weight += weight

    def mean_decisions(self) -> np.ndarray | None:
        return None if self._decisions is None else self._decisions / self._weight

    def result(self, combiner: Any) -> np.ndarray:
        """Class probabilities shaped (classes, rows), or one value for each row."""
        if isinstance(combiner, RunningRule):
            totals = self._totals[type(combiner)]
            return combiner.finish(totals, self._weight, self._task == "classification")
        return combined_by(combiner, np.concatenate(self._values), self._task)

    def predicted(self, combiner: Any) -> Predicted:
        """What the ensemble of the members so far says."""
        combined = self.result(combiner)
        if self._task != "classification":
            return Predicted(combined)
        # Mean decision values refine a count of votes. Any other combiner ranks by its own result.
        decisions = self.mean_decisions() if isinstance(combiner, RunningRule) else None
        labels = top_classes(combined[None])[0]
        return Predicted(combined, labels, decisions, self._has_probabilities)


def predicted_alone(outputs: Outputs, task: Task, has_probabilities: bool) -> Predicted:
    """What the first of `outputs` says as a model of its own."""
    if task != "classification":
        return Predicted(outputs.values[0, 0])
    assert outputs.labels is not None
    decisions = None if outputs.decisions is None else outputs.decisions[0]
    return Predicted(outputs.values[0], outputs.labels[0], decisions, has_probabilities)
