"""The fixed rules: means, votes, the product, the median and the maximum."""

import numpy as np

from rsm_bench.ensemble.combiners.interface import RunningRule
from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.outputs import Outputs

_FLOOR = 1e-6  # in a product, one member's zero would veto a class outright


# Both add one member at a time, so that no sum depends on how the members were batched.
@kernel
def add_values(totals: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    for member in range(len(values)):
        weight = weights[member]
        for output in range(len(totals)):
            sums, terms = totals[output], values[member, output]
            for row in range(len(sums)):
                sums[row] += weight * terms[row]


@kernel
def _add_votes(votes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    for member in range(len(labels)):
        for row in range(labels.shape[1]):
            votes[labels[member, row], row] += weights[member]


class Soft(RunningRule):
    def add(self, totals: np.ndarray, outputs: Outputs, weights: np.ndarray) -> None:
        add_values(totals, outputs.values, weights)


class Mean(Soft):
    tasks = ("regression", "detection")


class Hard(RunningRule):
    reads_labels = True

    def add(self, totals: np.ndarray, outputs: Outputs, weights: np.ndarray) -> None:
        _add_votes(totals, outputs.labels, weights)


class Flags(Soft):
    """The share of detectors that flag the row, which is the last of a detector's outputs."""

    tasks = ("detection",)

    def finish(self, totals: np.ndarray, weight: float, has_classes: bool) -> np.ndarray:
        return totals[-1] / weight


class Product(RunningRule):
    def add(self, totals: np.ndarray, outputs: Outputs, weights: np.ndarray) -> None:
        add_values(totals, np.log(np.maximum(outputs.values, _FLOOR)), weights)

    def finish(self, totals: np.ndarray, weight: float, has_classes: bool) -> np.ndarray:
        means = np.exp(totals / weight)  # the geometric mean ranks as the product, and is less sure
        return means / means.sum(axis=0)


class Max(RunningRule):
    tasks = ("classification", "detection")
    takes_weights = False
    start = -np.inf

    def add(self, totals: np.ndarray, outputs: Outputs, weights: np.ndarray) -> None:
        np.maximum(totals, outputs.values.max(axis=0), out=totals)

    def finish(self, totals: np.ndarray, weight: float, has_classes: bool) -> np.ndarray:
        return totals / totals.sum(axis=0) if has_classes else totals[0].copy()


class Median:
    tasks = ("classification", "regression")

    def combine(self, outputs: np.ndarray) -> np.ndarray:
        medians = np.median(outputs, axis=0)
        if outputs.ndim == 2:
            return medians
        # Every class's median can be zero.
        return np.where(medians.any(axis=1, keepdims=True), medians, outputs.sum(axis=0))
