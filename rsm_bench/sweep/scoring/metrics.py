"""Which metrics a dataset is scored on, and whether fold by fold or on pooled predictions."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsm_bench.data import Dataset, Split
from rsm_bench.ensemble.scoring import metric_of
from rsm_bench.errors import UserError
from rsm_bench.metrics import (
    AUTO,
    BUILT_IN,
    STANDARD,
    Metric,
    Predicted,
    Truth,
    auto_metric,
    rarest_class,
)
from rsm_bench.results import COLUMNS, RESERVED, metric_description
from rsm_bench.sweep.config.definitions import building
from rsm_bench.sweep.config.objects import built
from rsm_bench.sweep.config.schema import Config, metric_text
from rsm_bench.sweep.storage.fingerprint import digest, foreign_code, own_modules


@dataclass(frozen=True)
class Scoring:
    """How one dataset is scored.

    It is `pooled` if a test fold lacks a class. The metrics that pool are then measured once for
    each repeat, on the predictions of all its folds.
    """

    headline: Metric  # also drives the choices made from the data
    metrics: tuple[Metric, ...]
    positive: int = 1
    pooled: bool = False
    identity: str = ""
    own_modules: tuple[str, ...] = ()

    def of_fold(self, truth: Truth, predicted: Predicted) -> dict[str, float]:
        metrics = (metric for metric in self.metrics if not (self.pooled and metric.pools))
        return {metric.name: _measured(metric, truth, predicted) for metric in metrics}

    def of_repeat(self, truth: Truth, predicted: Predicted) -> dict[str, float]:
        metrics = (metric for metric in self.metrics if metric.pools)
        return {metric.name: _measured(metric, truth, predicted) for metric in metrics}


def _measured(metric: Metric, truth: Truth, predicted: Predicted) -> float:
    try:
        return metric.measure(truth, predicted)
    except Exception as error:
        raise ValueError(
            f"The metric {metric.name} raised {type(error).__name__}: {error}"
        ) from error


def truth_of(dataset: Dataset, positive: int) -> Truth:
    return Truth(dataset.y, dataset.labels, positive)


class ChosenMetrics:
    """The metrics that a config names, checked once, for any dataset."""

    def __init__(self, config: Config) -> None:
        # Each under the text that names it: a name, an import path, or a description.
        self.by_path: dict[str, Metric] = {}
        for given in [config.metric, *config.metrics]:
            with building("metric", given) if isinstance(given, dict) else nullcontext():
                if given != AUTO:
                    self.by_path[str(metric_text(given))] = metric_of(built(given))
        self.headline = self.by_path.get(str(metric_text(config.metric)))
        self._code: dict[str, dict[str, str]] = {}
        for path, metric in self.by_path.items():
            if BUILT_IN.get(metric.name) is metric:
                continue
            if metric.name in {*COLUMNS, *RESERVED, *BUILT_IN, *self._code}:
                raise UserError(
                    f"A metric is called {metric.name!r}, and that name is taken. Use the "
                    "built-in metric, rename yours, or give rsm_bench.Metric(function, name)."
                )
            self._code[metric.name] = foreign_code(
                {} if path.startswith("{") else {"_target_": path}, metric
            ) | {"": path}

    def descriptions(self) -> dict[str, Any]:
        """What the manifest says of them, so that a report needs none of the user's code."""
        return {
            metric.name: metric_description(metric) | {"code": digest(self._code[metric.name])}
            for metric in self.by_path.values()
            if metric.name in self._code
        }

    def scoring(self, dataset: Dataset, splits: list[Split]) -> Scoring:
        task, positive = dataset.task, 1
        if task == "classification":
            positive = rarest_class(dataset.y) if dataset.positive is None else dataset.positive
        headline = self.headline
        if headline is None or task not in headline.tasks:
            headline = auto_metric(task, truth_of(dataset, positive))
        named = [metric for metric in self.by_path.values() if task in metric.tasks]
        metrics = {
            metric.name: metric for metric in [*map(BUILT_IN.get, STANDARD[task]), *named] if metric
        }
        code = {name: self._code.get(name) for name in metrics}
        modules = {module for parts in code.values() for module in own_modules(parts or {})}
        pooled = any(split.fold for split in splits) and _lacks_a_class(dataset, splits)
        identity = digest(headline.name, code, positive, pooled)
        return Scoring(headline, (*metrics.values(),), positive, pooled, identity, (*modules,))


def _lacks_a_class(dataset: Dataset, splits: list[Split]) -> bool:
    """Whether some test fold does. For regression, whether one holds a single value."""
    n_needed = 2 if dataset.task == "regression" else len(np.unique(dataset.y))
    return any(len(np.unique(dataset.y[split.test])) < n_needed for split in splits)


def guess_scores(dataset: Dataset, scoring: Scoring) -> dict[str, float]:
    """What always guessing the largest class scores, by each metric that is defined for it."""
    if dataset.task != "classification":
        return {}
    truth, scores = truth_of(dataset, scoring.positive), {}
    for metric in scoring.metrics:
        try:
            scores[metric.name] = _measured(metric, truth, Predicted.guess(truth))
        except ValueError as error:
            raise UserError(
                f"{error}, on the labels of {dataset.name}. It is called as "
                "metric(y_true, y_pred); rsm_bench.Metric says otherwise."
            ) from None
    return {name: score for name, score in scores.items() if np.isfinite(score)}
