"""The random subspace method: fast scikit-learn estimators and a benchmark suite."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsm_bench.ensemble.estimators.classifier import RandomSubspaceClassifier
    from rsm_bench.ensemble.estimators.detector import RandomSubspaceDetector
    from rsm_bench.ensemble.estimators.rase import RaSEClassifier
    from rsm_bench.ensemble.estimators.regressor import RandomSubspaceRegressor
    from rsm_bench.learners.detectors.one_class import GaussianDetector, KNNDetector
    from rsm_bench.learners.linear.naive_bayes import NaiveBayes
    from rsm_bench.metrics import Metric

__all__ = [
    "GaussianDetector",
    "KNNDetector",
    "Metric",
    "NaiveBayes",
    "RaSEClassifier",
    "RandomSubspaceClassifier",
    "RandomSubspaceDetector",
    "RandomSubspaceRegressor",
]

_HOMES = {
    "GaussianDetector": "learners.detectors.one_class",
    "KNNDetector": "learners.detectors.one_class",
    "Metric": "metrics",
    "NaiveBayes": "learners.linear.naive_bayes",
    "RaSEClassifier": "ensemble.estimators.rase",
    "RandomSubspaceClassifier": "ensemble.estimators.classifier",
    "RandomSubspaceDetector": "ensemble.estimators.detector",
    "RandomSubspaceRegressor": "ensemble.estimators.regressor",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `rsm-bench --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
