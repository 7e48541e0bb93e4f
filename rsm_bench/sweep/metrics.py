"""The stored metrics. They equal scikit-learn's, without its cost for each call."""

import numpy as np

from rsm_bench.ensemble.combine import top_classes
from rsm_bench.learners.base import Task
from rsm_bench.learners.compiling import kernel

_EPSILON = np.finfo(np.float64).eps


def measure(task: Task, y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """`predicted` holds probabilities shaped (classes, rows), targets, or anomaly scores."""
    if task == "regression":
        errors, spread = predicted - y, y.var()
        mean_square = float(np.mean(errors**2))
        r2 = 1 - mean_square / spread if spread > 0 else np.nan
        return {"rmse": mean_square**0.5, "mae": float(np.abs(errors).mean()), "r2": float(r2)}
    if task == "detection":
        return {
            "roc_auc": roc_auc(y, predicted[None]),
            "average_precision": _precision(y, predicted),
        }
    is_right, sizes = top_classes(predicted[None])[0] == y, np.bincount(y)
    own = np.maximum(predicted[y, np.arange(len(y))], _EPSILON)
    return {
        "accuracy": np.count_nonzero(is_right) / len(y),
        "balanced_accuracy": float(np.mean(np.bincount(y, is_right)[sizes > 0] / sizes[sizes > 0])),
        "log_loss": float(-np.log(np.minimum(own, 1 - _EPSILON)).mean()),
        "roc_auc": roc_auc(y, predicted[1:] if len(predicted) == 2 else predicted),
    }


def roc_auc(y: np.ndarray, scores: np.ndarray) -> float:
    """One class against the rest, averaged over those in `y`. One row of scores is class 1's."""
    scores = np.ascontiguousarray(scores)
    return _mean_auc(y - (len(scores) == 1), scores, np.sort(scores, axis=1))


@kernel
def _count_below(ordered: np.ndarray, value: float) -> int:
    first, size = 0, len(ordered)
    while size > 1:
        half = size // 2
        first += half * (ordered[first + half - 1] < value)
        size -= half
    return first + (ordered[first] < value)


@kernel
def _mean_auc(y: np.ndarray, scores: np.ndarray, ordered: np.ndarray) -> float:
    """By the Mann-Whitney statistic, with mid-ranks for ties."""
    rank_sums, sizes = np.zeros(len(scores)), np.zeros(len(scores))
    for row in range(len(y)):
        label = y[row]
        if label >= 0:
            score, own = scores[label, row], ordered[label]
            n_up_to = _count_below(own, np.nextafter(score, np.inf))
            rank_sums[label] += (_count_below(own, score) + n_up_to + 1) / 2
            sizes[label] += 1
    total, n_classes = 0.0, 0.0
    for label in range(len(scores)):
        size = sizes[label]
        if 0 < size < len(y):
            total += (rank_sums[label] - size * (size + 1) / 2) / (size * (len(y) - size))
            n_classes += 1
    return total / n_classes if n_classes else np.nan


def _precision(y: np.ndarray, scores: np.ndarray) -> float:
    """Average precision: the mean, over outliers, of the precision at that outlier's score."""
    own = np.sort(scores[y == 1])
    if not 0 < len(own) < len(y):
        return np.nan
    n_flagged = len(y) - np.searchsorted(np.sort(scores), own)
    return float(np.mean((len(own) - np.searchsorted(own, own)) / n_flagged))
