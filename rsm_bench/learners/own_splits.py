"""Make a model that cross-validates by itself, as `GridSearchCV` does, keep to groups and times."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rsm_bench.learners.base import Training, is_count
from rsm_bench.learners.traits import is_kind, is_sampler

_USUAL_FOLDS = 5  # scikit-learn's


class OwnSplits:
    def __init__(self, estimator: Any) -> None:
        steps = dict(_steps_with_all_rows(estimator, ""))
        self._splitting = {
            prefix: step for prefix, step in steps.items() if is_count(_n_folds(step), least=2)
        }
        self._taking_groups = [
            prefix for prefix, step in steps.items() if has_fit_parameter(step, "groups")
        ]

    def settings(self, training: Training) -> dict[str, Any]:
        """Folds in place of each `cv` parameter, as many as it asks for."""
        settings = {}
        for prefix, step in self._splitting.items():
            # Stacking and calibration predict every row once, which forward folds do not.
            rows = training if is_kind(step, "SearchCV") else replace(training, times=None)
            if rows.groups is not None or rows.times is not None:
                settings[f"{prefix}cv"] = rows.folds(_n_folds(step))
        return settings

    def arguments(self, training: Training) -> dict[str, Any]:
        """For `fit`."""
        if training.groups is None:
            return {}
        return {f"{prefix}groups": training.groups for prefix in self._taking_groups}


def _n_folds(step: Any) -> Any:
    """None unless it has a `cv` that is known to take a list of folds."""
    if "cv_object" not in getattr(step, "_parameter_constraints", {}).get("cv", ()):
        return None
    cv = step.cv
    return _USUAL_FOLDS if cv is None else getattr(cv, "n_splits", cv)


def _steps_with_all_rows(estimator: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """The estimator or its steps, up to any that changes the rows, by their parameters' prefix."""
    if not isinstance(estimator, Pipeline):
        yield prefix, estimator
        return
    for name, step in estimator.steps:
        if is_sampler(step):
            return
        if hasattr(step, "fit"):
            yield from _steps_with_all_rows(step, f"{prefix}{name}__")
