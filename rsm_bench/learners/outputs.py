"""What members and whole models give for some rows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import kernel

UNSEEN_CLASS_DECISION = -1.0  # the same for every row, so it changes no class's ranking of them


class Wanted(NamedTuple):
    """What a caller needs of classifiers beside their values. Each costs a further prediction."""

    labels: bool = False
    decisions: bool = False


@dataclass(frozen=True)
class Outputs:
    """The outputs of some members. Every path ends here, and so in the check that they are finite.

    Attributes
    ----------
    values : shaped (members, outputs, rows). An output is a class's probability (or, without
        probabilities, 1 for the predicted class), the predicted target, or an anomaly score.
    labels : shaped (members, rows): the class that each member's own `predict` gives.
    decisions : shaped as `values`: the decision values of classifiers without probabilities.
    """

    values: np.ndarray
    labels: np.ndarray | None = None
    decisions: np.ndarray | None = None

    def __post_init__(self) -> None:
        for values in self.values, self.decisions:
            if values is not None and not _all_finite(values.ravel()):
                raise ValueError(
                    "A model gave NaN or infinity. Check its settings, and look for extreme "
                    "values in the data, which scaling (scale: true in a sweep) would tame."
                )

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def joined(cls, parts: Sequence["Outputs"], wanted: Wanted) -> "Outputs":
        labels = decisions = None
        if wanted.labels:
            labels = np.concatenate([np.asarray(part.with_labels().labels) for part in parts])
        if wanted.decisions:
            decisions = np.concatenate([np.asarray(part.decisions) for part in parts])
        return cls(np.concatenate([part.values for part in parts]), labels, decisions)

    def with_labels(self) -> "Outputs":
        """Unless it says otherwise, each member predicts the class with its highest value."""
        if self.labels is not None:
            return self
        labelled = copy.copy(self)  # which spares the values a second check
        object.__setattr__(labelled, "labels", top_classes(self.values))
        return labelled

    def take(
        self, members: slice | np.ndarray = slice(None), rows: slice = slice(None)
    ) -> "Outputs":
        values, labels, decisions = (
            None if part is None else np.ascontiguousarray(part[members][..., rows])
            for part in (self.values, self.labels, self.decisions)
        )
        assert values is not None
        return Outputs(values, labels, decisions)


@kernel
def _all_finite(values: np.ndarray) -> bool:
    n_finite = 0
    for i in range(len(values)):
        n_finite += abs(values[i]) < np.inf
    return n_finite == len(values)


@kernel
def top_classes(values: np.ndarray) -> np.ndarray:
    """Each member's most probable class for each row; ties go to the first."""
    n_members, n_classes, n_rows = values.shape
    labels, best = np.zeros((n_members, n_rows), np.int32), np.empty(n_rows)
    for member in range(n_members):
        winners = labels[member]
        for row in range(n_rows):
            best[row] = values[member, 0, row]
        for label in range(1, n_classes):
            rivals = values[member, label]
            for row in range(n_rows):
                winners[row] = label if rivals[row] > best[row] else winners[row]
                best[row] = max(best[row], rivals[row])
    return labels
