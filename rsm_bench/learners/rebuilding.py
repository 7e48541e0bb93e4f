"""The scikit-learn parts that go around a rebuilt member, or stand in for a constant one."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, get_tags

from rsm_bench.learners.base import Blueprint
from rsm_bench.learners.inputs import task_of
from rsm_bench.learners.units import Units


def behind(steps: list[tuple[str, Any]], model: Any) -> Any:
    """The model with fitted `steps` before it. A pipeline grows longer, and is not nested."""
    if not steps:
        return model
    if not isinstance(model, Pipeline):
        return Pipeline([*steps, ("model", model)])
    longer = copy.copy(model)
    longer.steps = [*steps, *model.steps]
    return longer


def as_scaler(units: Units) -> StandardScaler:
    """A fitted scaler that converts columns as `units` does."""
    scaler = StandardScaler()
    scaler.mean_, scaler.scale_ = units.offsets, units.scales
    with np.errstate(over="ignore"):
        scaler.var_ = units.scales**2
    scaler.n_features_in_ = len(units.scales)
    return scaler


def with_target_restored(model: Any, units: Units) -> Any:
    """A regressor that was fitted on a converted target, made to predict the original one."""
    if isinstance(model, Pipeline):
        return _with_last_step(model, with_target_restored(model[-1], units))
    # Fitting it on one row sets its private state.
    restored = TransformedTargetRegressor(DummyRegressor(), transformer=StandardScaler())
    restored.fit([[0.0]], [0.0]).set_params(regressor=clone(model))
    restored.regressor_, restored.transformer_ = model, as_scaler(units)
    return restored


def constant_model(baseline: np.ndarray, blueprint: Blueprint) -> Any:
    """A fitted model that gives `baseline` for every row."""
    X = np.zeros((len(baseline), len(blueprint.columns)))
    task = task_of(blueprint.estimator)
    if task == "classification":
        return DummyClassifier().fit(X, np.arange(len(baseline)), sample_weight=baseline)
    if task == "detection":
        return ConstantDetector().fit(X)
    if blueprint.target_units:
        baseline = blueprint.target_units.restore(baseline)
    return DummyRegressor().fit(X, baseline)


class ConstantDetector(OutlierMixin, BaseEstimator):
    """Scores every row 0, and calls none an outlier."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_features_in_ = np.shape(X)[1]
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        return np.zeros(np.shape(X)[0])

    def decision_function(self, X: Any) -> np.ndarray:
        return self.score_samples(X)

    def predict(self, X: Any) -> np.ndarray:
        return np.ones(np.shape(X)[0], int)


class WithAllClasses(ClassifierMixin, BaseEstimator):
    """A classifier whose rows lacked some classes, with a column of zeros for each of those.

    Parameters
    ----------
    estimator : classifier
        The model, which is `estimator_` once fitted.
    classes : ndarray of shape (n_classes,)
        All the classes, sorted.
    """

    def __init__(self, estimator: Any, classes: np.ndarray) -> None:
        self.estimator = estimator
        self.classes = classes

    @classmethod
    def around(cls, model: Any, classes: np.ndarray) -> Any:
        """Wrap a fitted classifier, or the last step of a fitted pipeline."""
        if isinstance(model, Pipeline):
            return _with_last_step(model, cls.around(model[-1], classes))
        wrapper = cls(model, classes)
        wrapper.estimator_, wrapper.classes_ = model, classes
        return wrapper

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self.estimator_, self.classes_ = clone(self.estimator).fit(X, y), self.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        seen = self.estimator_.predict_proba(X)
        probabilities = np.zeros((len(seen), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, self.estimator_.classes_)] = seen
        return probabilities


def _with_last_step(pipeline: Pipeline, step: Any) -> Pipeline:
    changed = copy.copy(pipeline)
    changed.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], step)]
    return changed
