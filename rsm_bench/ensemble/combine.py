"""Combine members as they arrive, by several rules at once."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.base import Task
from rsm_bench.learners.compiling import kernel

RULES = {
    "classification": ("soft", "hard", "product", "median", "max"),
    "regression": ("mean", "median"),
    "detection": ("mean", "max", "vote"),
}
UNWEIGHTED = ("median", "max")
_FLOOR = 1e-6  # in a product, one member's zero would veto a class outright


def resolve_rule(rule: str, task: Task, estimator: Any) -> str:
    """The rule that `rule` stands for; an error if it cannot combine this learner's members."""
    has_posteriors = task != "classification" or hasattr(estimator, "predict_proba")
    if rule == "auto":
        return RULES[task][0] if has_posteriors else "hard"
    if rule not in RULES[task]:
        raise unknown(f"voting for {task}", rule, ["auto", *RULES[task]])
    if rule != "hard" and not has_posteriors:
        raise UserError(
            f"voting={rule} needs posteriors, and {type(estimator).__name__} has no predict_proba. "
            "Use hard voting, or wrap the learner in CalibratedClassifierCV."
        )
    return rule


@kernel
def top_classes(outputs: np.ndarray) -> np.ndarray:
    """Each member's most probable class for each row; ties go to the first."""
    n_members, n_classes, n_rows = outputs.shape
    labels, best = np.zeros((n_members, n_rows), np.int32), np.empty(n_rows)
    for member in range(n_members):
        own = labels[member]
        for row in range(n_rows):
            best[row] = outputs[member, 0, row]
        for label in range(1, n_classes):
            values = outputs[member, label]
            for row in range(n_rows):
                own[row] = label if values[row] > best[row] else own[row]
                best[row] = max(best[row], values[row])
    return labels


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
def add_votes(votes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    for member in range(len(labels)):
        for row in range(labels.shape[1]):
            votes[labels[member, row], row] += weights[member]


class Tally:
    """Running totals of members' outputs, each shaped (outputs, rows).

    A detector's members have two outputs: the anomaly score, and 1 where they flag the row.
    """

    def __init__(self, task: Task, rules: Collection[str]) -> None:
        self._task, self._rules = task, set(rules)
        self._totals: dict[str, np.ndarray] = {}
        self._all_outputs: list[np.ndarray] = []
        self._weight = 0.0

    def add(
        self, outputs: np.ndarray, weights: np.ndarray, labels: np.ndarray | None = None
    ) -> None:
        """`labels` are the outputs' `top_classes`, if the caller has them already."""
        if not self._totals:
            self._totals = {rule: np.zeros(outputs.shape[1:]) for rule in {"mean", *self._rules}}
            self._totals.get("max", np.empty(0)).fill(-np.inf)
        if self._rules != {"hard"}:
            _add_outputs(self._totals["mean"], outputs, weights)
        if "hard" in self._rules:
            add_votes(
                self._totals["hard"], top_classes(outputs) if labels is None else labels, weights
            )
        if "product" in self._rules:
            _add_outputs(self._totals["product"], np.log(np.maximum(outputs, _FLOOR)), weights)
        if "max" in self._rules:
            np.maximum(self._totals["max"], outputs.max(axis=0), out=self._totals["max"])
        if "median" in self._rules:
            self._all_outputs.append(outputs)
        for weight in weights.tolist():
            self._weight += weight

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
        if (
            rule == "product"
        ):  # the geometric mean: the product's ranking, without its overconfidence
            combined = np.exp(combined)
        elif rule == "median":  # every class's median can be zero
            combined = np.where(combined.any(axis=0), combined, self._totals["mean"])
        return combined / combined.sum(axis=0)


class OutOfBag:
    """Running totals for the training rows, each over the members that did not draw it."""

    RULES = ("soft", "hard", "mean")

    def __init__(self, rule: str, n_outputs: int, n_rows: int) -> None:
        if rule not in self.RULES:
            raise UserError(f"Out-of-bag scores need a mean or a majority, not the {rule} rule.")
        self._rule, self._totals, self._weights = (
            rule,
            np.zeros((n_outputs, n_rows)),
            np.zeros(n_rows),
        )

    def add(self, outputs: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
        if self._rule == "hard":
            outputs = top_classes(outputs)[:, None] == np.arange(len(self._totals))[:, None]
        for own, shares in zip(outputs, (counts == 0) * weights[:, None], strict=True):
            self._totals += own * shares
            self._weights += shares

    def result(self) -> np.ndarray:
        """Shaped (outputs, rows), and NaN for a row that every member drew."""
        return self._totals / np.where(self._weights > 0, self._weights, np.nan)
