"""Checks on what users pass to the estimators."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.multiclass import check_classification_targets

from rsm_bench.errors import UserError
from rsm_bench.metrics import Task


def task_of(estimator: Any) -> Task:
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise UserError(
            f"The learner must be an instance of a scikit-learn estimator, such as SVC(), "
            f"not {estimator!r}."
        )
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "detection"


def checked_learner(estimator: Any, default: Any, task: Task) -> Any:
    if estimator is None:
        return default
    if task_of(estimator) != task:
        raise UserError(
            f"{type(estimator).__name__} is not an estimator for {task}. "
            f"Pass one that is, such as {default!r}."
        )
    return estimator


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's index among the sorted classes, and those classes."""
    if y.dtype.kind not in "iub":
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    return codes, classes


def checked_row_weights(weights: Any, n_rows: int) -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.full(n_rows, weights) if np.isscalar(weights) else weights
    weights = check_array(
        weights,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights
