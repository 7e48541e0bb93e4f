"""Members that are clones of any scikit-learn estimator."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from rsm_bench.learners.base import Learner, Members, Queries, Task, Training, dense


def final_step(estimator: Any) -> Any:
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that takes row weights, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _anomaly_scores(model: Any, X: Any) -> np.ndarray:
    if hasattr(model, "score_samples"):
        return -model.score_samples(X)
    # PyOD's detectors have only `decision_function`, and there higher is stranger.
    return model.decision_function(X) * (1 if hasattr(model, "decision_scores_") else -1)


@dataclass(frozen=True)
class FittedClones:
    models: list[Any]
    members: Members
    task: Task
    outputs_of: list[np.ndarray]  # the classes that each member saw
    n_outputs: int
    takes_sparse: bool
    training_scores: np.ndarray | None

    def apply(self, queries: Queries, start: int, stop: int) -> np.ndarray:
        outputs = np.zeros((stop - start, self.n_outputs, queries.n_rows))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for member, output in enumerate(outputs, start):
                model, X = self.models[member], queries.X[:, self.members.columns_of(member)]
                X = X if self.takes_sparse else dense(X)
                if self.task == "detection":
                    output[0] = _anomaly_scores(model, X)
                elif self.task == "regression":
                    output[0] = np.ravel(model.predict(X))
                elif hasattr(model, "predict_proba"):
                    output[self.outputs_of[member]] = model.predict_proba(X).T
                else:
                    seen = np.searchsorted(model.classes_, np.ravel(model.predict(X)))
                    output[self.outputs_of[member][seen], np.arange(queries.n_rows)] = 1
        if not np.isfinite(outputs).all():
            name = type(self.models[0]).__name__
            raise ValueError(f"A {name} member gave NaN or infinity. Check its settings.")
        return outputs

    def impurity_importances(self, n_columns: int) -> list[np.ndarray]:
        return [
            np.bincount(self.members.columns_of(member), model.feature_importances_, n_columns)
            for member, model in enumerate(self.models)
        ]


class Clones(Learner):
    engine = "sklearn"

    def __init__(self, estimator: Any, training: Training) -> None:
        super().__init__(clone(estimator), training)
        if hasattr(last := final_step(self.estimator), "novelty"):
            last.set_params(novelty=True)  # LOF scores new rows only in this mode
        settings = self.estimator.get_params()
        self._seeded = [name for name in settings if name.split("__")[-1] == "random_state"]
        self._names_classes = any(
            name.endswith(("class_weight", "constant")) and value not in (None, "balanced")
            for name, value in settings.items()
        )
        self._weight_argument = weight_argument(estimator)
        # Some detectors accept weights but treat them as no more than a hint.
        self.takes_weights = self._weight_argument is not None and training.task != "detection"
        self._takes_sparse = sparse.issparse(training.X) and get_tags(estimator).input_tags.sparse

    def fit(self, members: Members) -> FittedClones:
        task, classes = self.training.task, self.training.classes
        models, outputs_of, scores = [], [], []
        for index, seed in enumerate(members.seeds):
            own = self.training.seen_by(members, index, self.takes_weights)
            X = own.X if self._takes_sparse else dense(own.X)
            y = classes[own.y] if self._names_classes and classes is not None else own.y
            weights = {} if own.weights is None else {str(self._weight_argument): own.weights}
            model = copy.deepcopy(self.estimator)  # unfitted, and quicker than `clone`
            if self._seeded:
                model.set_params(**dict.fromkeys(self._seeded, int(seed) % 2**31))
            with config_context(assume_finite=True, skip_parameter_validation=index > 0):
                model.fit(*([X] if task == "detection" else [X, y]), **weights)
                if task == "detection":
                    scores.append(self._training_scores(model, X, members, index))
            models.append(model)
            outputs_of.append(
                np.flatnonzero(np.bincount(own.y)) if classes is not None else own.y[:0]
            )
        return FittedClones(
            models, Members(members.columns, members.bounds, members.seeds), task, outputs_of,
            self.training.n_outputs, self._takes_sparse, np.array(scores) if scores else None,
        )  # fmt: skip

    def _training_scores(self, model: Any, X: Any, members: Members, index: int) -> np.ndarray:
        as_new = left_out = _anomaly_scores(model, X)
        for name in "negative_outlier_factor_", "training_scores_":
            if hasattr(final_step(model), name):
                left_out = -getattr(final_step(model), name)
        if members.counts is None:
            return np.array([left_out, as_new])
        scores = np.full((2, members.counts.shape[1]), np.nan)
        scores[:, np.repeat(np.arange(scores.shape[1]), members.counts[index])] = left_out, as_new
        return scores
