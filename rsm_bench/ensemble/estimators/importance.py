"""How much an ensemble relies on each attribute."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsm_bench.ensemble.workbench import spans
from rsm_bench.learners.base import Queries, Training, dense
from rsm_bench.learners.units import power_of_two

_SAMPLE_ROWS = 128


def impurity_importances(
    batches: list[Any], weights: np.ndarray, bounds: np.ndarray
) -> np.ndarray | None:
    """The members' mean share of impurity decrease by attribute; None if they measure none."""
    totals, first = np.zeros(bounds[-1]), 0
    for batch in batches:
        by_member = batch.importances(bounds[-1])
        if by_member is None:
            return None
        for gains, weight in zip(by_member, weights[first : first + len(batch)], strict=True):
            totals += weight * gains / (gains.sum() or 1.0)
        first += len(batch)
    return np.add.reduceat(totals, bounds[:-1])


def scrambled_sample(training: Training, bounds: np.ndarray) -> np.ndarray:
    """Rows whose attributes come from different training rows, so the model keeps no real one."""
    n_rows, n_columns = training.X.shape
    rows = dense(training.X[: max(2, min(_SAMPLE_ROWS, 2**17 // n_columns))])
    offsets = np.random.default_rng(training.seed).integers(n_rows, size=len(bounds) - 1)
    places = (np.arange(len(rows))[:, None] + np.repeat(offsets, np.diff(bounds))) % len(rows)
    return np.take_along_axis(rows, places, axis=0)


def sensitivities(
    predict: Callable[[Queries], np.ndarray], sample: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The mean squared change in the output when one attribute takes another row's value."""
    before, others = predict(Queries(sample)), np.roll(sample, 1, axis=0)
    changes = np.empty(len(bounds) - 1)
    factor = power_of_two(np.abs(before).max())  # keeps the squares in range
    for start, stop in spans([len(changes)], max(1, 2**22 // sample.size)):
        altered = np.tile(sample, (stop - start, 1, 1))
        for attribute, rows in enumerate(altered, start):
            columns = slice(bounds[attribute], bounds[attribute + 1])
            rows[:, columns] = others[:, columns]
        after = predict(Queries(np.concatenate(altered))).reshape(-1, stop - start, len(sample))
        gaps = (after - before.reshape(-1, 1, len(sample))) * factor
        changes[start:stop] = (gaps.clip(-1e100, 1e100) ** 2).sum(axis=(0, 2))
    return changes
