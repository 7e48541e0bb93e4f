"""The weights that a classifier's `class_weight` gives, as scikit-learn computes them."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from rsm_bench.learners.base import is_positive


def is_usable(setting: Any) -> bool:
    """A weight of zero removes a class, which is left to scikit-learn."""
    if isinstance(setting, dict):
        return all(map(is_positive, setting.values()))
    return setting is None or (isinstance(setting, str) and setting == "balanced")


class ClassWeights:
    """Gives each class's weight for a member, from how much of each class that member has."""

    def __init__(self, setting: Any, classes: np.ndarray) -> None:
        self._fixed = None if setting == "balanced" else np.ones(len(classes))
        if isinstance(setting, dict):
            self._fixed = compute_class_weight(setting, classes=classes, y=classes)

    def __call__(self, totals: np.ndarray) -> np.ndarray:
        if self._fixed is not None:
            return self._fixed
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
