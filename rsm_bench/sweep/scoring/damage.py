"""The damage that the axes `label_noise` and `test_missing` do to a fold.

A larger share repeats a smaller one's damage and adds to it, so that curves are smooth.
"""

from dataclasses import replace

import numpy as np
from numpy.random import RandomState

from rsm_bench.learners.base import Training

_LABELS, _CELLS = range(2)  # streams of random numbers


def with_label_noise(training: Training, share: float) -> Training:
    """That share of the rows gets another class, each as likely, or another row's target."""
    if not share:
        return training
    random, y = RandomState([training.seed, _LABELS]), training.y.copy()
    rows = random.permutation(len(y))[: round(share * len(y))]
    if training.classes is None:
        others = (np.arange(len(y)) + random.randint(1, len(y), size=len(y))) % len(y)
        y[rows] = training.y[others[rows]]
    else:
        steps = random.randint(1, training.n_outputs, size=len(y))
        y[rows] = (y[rows] + steps[rows]) % training.n_outputs
    return replace(training, y=y)


def with_blanks(values: np.ndarray, share: float, seed: int) -> np.ndarray:
    """That share of the cells becomes missing, whether or not it had a value."""
    if not share:
        return values
    cells = RandomState([seed, _CELLS]).permutation(values.size)[: round(share * values.size)]
    values = values.copy()
    values.flat[cells] = np.nan
    return values
