"""Combine members as they arrive, by several rules at once."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rsm_bench.errors import UserError, unknown
from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.outputs import Outputs, top_classes
from rsm_bench.learners.traits import has_probabilities, moves_threshold
from rsm_bench.metrics import Predicted, Task

RULES = {
    "classification": ("soft", "hard", "product", "median", "max"),
    "regression": ("mean", "median"),
    "detection": ("mean", "max", "vote"),
}
UNWEIGHTED = ("median", "max")
_FLOOR = 1e-6  # in a product, one member's zero would veto a class outright


def resolve_rule(rule: str, task: Task, estimator: Any) -> str:
    """The rule that `rule` stands for; an error if it cannot combine this learner's members."""
    has_posteriors = task != "classification" or has_probabilities(estimator)
    if rule == "auto":
        # Mean posteriors would ignore a threshold that the learner sets.
        return RULES[task][0] if has_posteriors and not moves_threshold(estimator) else "hard"
    if rule not in RULES[task]:
        raise unknown(f"voting for {task}", rule, ["auto", *RULES[task]])
    if rule != "hard" and not has_posteriors:
        raise UserError(
            f"voting={rule} needs posteriors, and {type(estimator).__name__} has no predict_proba. "
            "Use hard voting, or wrap the learner in CalibratedClassifierCV."
        )
    return rule


# Both add one member at a time, so that no sum depends on how the members were batched.
@kernel
def _add_outputs(totals: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> None:
    for member in range(len(outputs)):
        weight = weights[member]
        for output in range(len(totals)):
            own, values = totals[output], outputs[member, output]
            for row in range(len(own)):
                own[row] += weight * values[row]


@kernel
def _add_votes(votes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    for member in range(len(labels)):
        for row in range(labels.shape[1]):
            votes[labels[member, row], row] += weights[member]


class Tally:
    """Running totals of members' outputs, each shaped (outputs, rows).

    A detector's members have two outputs: the anomaly score, and 1 where they flag the row.
    `has_probabilities` says whether the members give any.
    """

    def __init__(self, task: Task, rules: Collection[str], has_probabilities: bool = True) -> None:
        self._task, self._rules, self._has_probabilities = task, set(rules), has_probabilities
        self._totals: dict[str, np.ndarray] = {}
        self._all_outputs: list[np.ndarray] = []
        self._weight = 0.0

    def add(self, outputs: Outputs, weights: np.ndarray) -> None:
        """The hard rule needs the members' labels."""
        values = outputs.values
        if not self._totals:
            self._totals = {rule: np.zeros(values.shape[1:]) for rule in {"mean", *self._rules}}
            self._totals.get("max", np.empty(0)).fill(-np.inf)
        if self._rules != {"hard"}:
            _add_outputs(self._totals["mean"], values, weights)
        if "hard" in self._rules:
            _add_votes(self._totals["hard"], outputs.labels, weights)
        if "product" in self._rules:
            _add_outputs(self._totals["product"], np.log(np.maximum(values, _FLOOR)), weights)
        if "max" in self._rules:
            np.maximum(self._totals["max"], values.max(axis=0), out=self._totals["max"])
        if "median" in self._rules:
            self._all_outputs.append(values)
        if outputs.decisions is not None:
            decisions = self._totals.setdefault("decisions", np.zeros(values.shape[1:]))
            _add_outputs(decisions, outputs.decisions, weights)
        for weight in weights.tolist():
            self._weight += weight

    def mean_decisions(self) -> np.ndarray | None:
        return self._totals["decisions"] / self._weight if "decisions" in self._totals else None

    def predicted(self, rule: str) -> Predicted:
        """What the ensemble of the members so far says."""
        combined = self.result(rule)
        if self._task != "classification":
            return Predicted(combined)
        labels = top_classes(combined[None])[0]
        return Predicted(combined, labels, self.mean_decisions(), self._has_probabilities)

    def result(self, rule: str) -> np.ndarray:
        """Class probabilities shaped (classes, rows), or one value for each row."""
        if rule == "median":
            combined = np.median(np.concatenate(self._all_outputs), axis=0)
        elif rule == "max":
            combined = self._totals["max"].copy()
        else:
            combined = self._totals[rule if rule in ("hard", "product") else "mean"] / self._weight
        if self._task != "classification":
            return combined[int(rule == "vote")]
        if rule in ("soft", "hard"):
            return combined
        if rule == "product":  # the geometric mean ranks as the product, and is less sure
            combined = np.exp(combined)
        elif rule == "median":  # every class's median can be zero
            combined = np.where(combined.any(axis=0), combined, self._totals["mean"])
        return combined / combined.sum(axis=0)


def predicted_alone(outputs: Outputs, task: Task, has_probabilities: bool) -> Predicted:
    """What the first of `outputs` says as a model of its own."""
    if task != "classification":
        return Predicted(outputs.values[0, 0])
    assert outputs.labels is not None
    decisions = None if outputs.decisions is None else outputs.decisions[0]
    return Predicted(outputs.values[0], outputs.labels[0], decisions, has_probabilities)


class OutOfBag:
    """Running totals for the training rows, each over the members that did not draw it."""

    RULES = ("soft", "hard", "mean")

    def __init__(self, rule: str, n_outputs: int, n_rows: int, has_probabilities: bool) -> None:
        if rule not in self.RULES:
            raise UserError(f"Out-of-bag scores need a mean or a majority, not the {rule} rule.")
        self._rule, self._has_probabilities = rule, has_probabilities
        self._totals, self._weights = np.zeros((n_outputs, n_rows)), np.zeros(n_rows)
        self._decisions: np.ndarray | None = None

    def add(self, outputs: Outputs, weights: np.ndarray, counts: np.ndarray) -> None:
        values = outputs.values
        if self._rule == "hard":
            assert outputs.labels is not None
            values = outputs.labels[:, None] == np.arange(len(self._totals))[:, None]
        for member, shares in enumerate((counts == 0) * weights[:, None]):
            self._totals += values[member] * shares
            self._weights += shares
            if outputs.decisions is not None:
                so_far = 0.0 if self._decisions is None else self._decisions
                self._decisions = so_far + outputs.decisions[member] * shares

    def predicted(self) -> tuple[np.ndarray, Predicted]:
        """The rows that some member did not draw, and what those members say of them."""
        rows = np.flatnonzero(self._weights)
        combined = self._totals[:, rows] / self._weights[rows]
        if self._rule == "mean":
            return rows, Predicted(combined[0])
        decisions = (
            None if self._decisions is None else self._decisions[:, rows] / self._weights[rows]
        )
        return rows, Predicted(
            combined, combined.argmax(axis=0), decisions, self._has_probabilities
        )
