"""The random subspace method: fast scikit-learn estimators and a benchmark suite."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsm_bench.ensemble.classifier import RandomSubspaceClassifier
    from rsm_bench.ensemble.detector import RandomSubspaceDetector
    from rsm_bench.ensemble.rase import RaSEClassifier
    from rsm_bench.ensemble.regressor import RandomSubspaceRegressor
    from rsm_bench.learners.naive_bayes import NaiveBayes
    from rsm_bench.learners.one_class import GaussianDetector, KNNDetector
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
    "GaussianDetector": "learners.one_class",
    "KNNDetector": "learners.one_class",
    "Metric": "metrics",
    "NaiveBayes": "learners.naive_bayes",
    "RaSEClassifier": "ensemble.rase",
    "RandomSubspaceClassifier": "ensemble.classifier",
    "RandomSubspaceDetector": "ensemble.detector",
    "RandomSubspaceRegressor": "ensemble.regressor",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `rsm-bench --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
