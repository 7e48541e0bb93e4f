"""What a combiner is, and how one is asked.

A combiner is an object with `combine(outputs)`; a function of `outputs` is wrapped as such. For
classes, `outputs` is shaped (members, rows, classes) and the result (rows, classes). Otherwise
they are (members, rows) and (rows,). It may also have:

- `fit(outputs, y)`, called with the members' held-out outputs, and `sample_weight` if it names it.
- `fits_on_training_rows = True`, to get their outputs on the rows that they were fitted on.
- `two_classes_only = True`.

A `RunningRule` is a combiner that needs only one member's outputs at a time.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from rsm_bench.ensemble.parts import name_of
from rsm_bench.errors import UserError
from rsm_bench.learners.outputs import Outputs, top_classes
from rsm_bench.metrics import Task


class RunningRule(BaseEstimator):
    """Keeps totals shaped (outputs, rows), so its memory does not grow with the members."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)
    reads_labels: ClassVar = False
    takes_weights: ClassVar = True
    start: ClassVar = 0.0

    def add(self, totals: np.ndarray, outputs: Outputs, weights: np.ndarray) -> None:
        raise NotImplementedError

    def finish(self, totals: np.ndarray, weight: float, has_classes: bool) -> np.ndarray:
        """Class probabilities shaped (classes, rows), or one value for each row."""
        return totals / weight if has_classes else totals[0] / weight

    def combine(self, outputs: np.ndarray) -> np.ndarray:
        has_classes = outputs.ndim == 3
        values = outputs.transpose(0, 2, 1) if has_classes else outputs[:, None]
        values = np.ascontiguousarray(values, np.float64)
        totals = np.full(values.shape[1:], self.start)
        self.add(totals, Outputs(values, top_classes(values)), np.ones(len(values)))
        return self.finish(totals, len(values), has_classes).T


class _FunctionCombiner:
    def __init__(self, function: Callable[[np.ndarray], Any]) -> None:
        self.combine, self.__name__ = function, name_of(function)


def as_combiner(given: Any) -> Any:
    if isinstance(given, type):
        raise UserError(f"voting is a class. Give an instance: {given.__name__}().")
    if hasattr(given, "combine"):
        return given
    if callable(given):
        return _FunctionCombiner(given)
    raise UserError(
        f"{name_of(given)} is not a combiner. Give a name such as 'soft', a function of the "
        "outputs, or an object with fit(outputs, y) and combine(outputs)."
    )


def as_users_see(values: np.ndarray, task: Task) -> np.ndarray:
    """`Outputs.values` in the shape that `combine` and `fit` take."""
    return values.transpose(0, 2, 1) if task == "classification" else values[:, 0]


def combined_by(combiner: Any, values: np.ndarray, task: Task) -> np.ndarray:
    """What `combine` makes of `Outputs.values`, checked, and shaped as `RunningRule.finish`."""
    outputs = as_users_see(values, task)
    given, shape = combiner.combine(outputs), outputs.shape[1:]
    try:
        combined = np.array(given, np.float64)
    except (TypeError, ValueError):
        combined = np.empty(())
    if combined.shape != shape:
        fault = f"shape {combined.shape}" if combined.ndim else " ".join(repr(given).split())[:60]
    elif not np.isfinite(combined.sum()):
        fault = "NaN or infinity"
    elif task != "classification":
        return combined
    elif combined.min() < 0:
        fault = "negative numbers"
    else:
        combined[~combined.any(axis=1)] = 1  # no class has any support
        by_class = np.ascontiguousarray(combined.T)
        return by_class / by_class.sum(axis=0)
    wanted = "a number for each row"
    if task == "classification":
        wanted = "a non-negative score for each row and class"
    raise UserError(
        f"The combiner {name_of(combiner)} gave {fault}. From outputs of shape {outputs.shape}, "
        f"members first, it must give shape {shape}: {wanted}."
    )
