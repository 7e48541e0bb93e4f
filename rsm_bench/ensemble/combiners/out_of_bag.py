"""Combine, for each training row, the members that did not draw it."""

import numpy as np

from rsm_bench.errors import UserError
from rsm_bench.learners.outputs import Outputs
from rsm_bench.metrics import Predicted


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
