"""The random subspace method for regression."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.tree import DecisionTreeRegressor

from rsm_bench.ensemble.estimators.supervised import BaseSupervisedEnsemble
from rsm_bench.learners.inputs import checked_learner


class RandomSubspaceRegressor(RegressorMixin, BaseSupervisedEnsemble):
    """L regressors, each trained on a random d of the D attributes.

    Parameters and attributes are those of `RandomSubspaceClassifier`, except that `estimator`
    defaults to an unpruned `DecisionTreeRegressor`, `voting` is "auto" (the mean), "mean" or
    "median", `scoring` defaults to "rmse", and `oob_score=True` gives `oob_prediction_` and its R²
    as `oob_score_`.
    """

    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with one label in `groups`, such as a subject, share every inner fold."""
        estimator = checked_learner(self.estimator, DecisionTreeRegressor(), self._task)
        out_of_bag = self._fit_supervised(estimator, X, y, sample_weight, groups, "r2")
        if out_of_bag is not None:
            self.oob_prediction_ = out_of_bag[:, 0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._combined(self._queries(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The prediction of the first 1, 2, ..., L members."""
        return self._staged(X)

    def member_predict(self, X: Any) -> np.ndarray:
        """Every member's prediction, shaped (members, rows)."""
        return self._member_outputs(X)[:, 0]
