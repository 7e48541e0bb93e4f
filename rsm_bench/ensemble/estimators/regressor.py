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

    Parameters
    ----------
    estimator : regressor or pipeline, default=None
        The learner, of which each member is a copy. None is an unpruned `DecisionTreeRegressor`.
    voting : str, function or object, default="auto"
        "auto" or "mean", "median" or "stacking"; or your own combiner, whose outputs are shaped
        (members, rows).
    scoring : str, function or Metric, default=None
        The metric of the choices made from the data. None is "rmse".
    oob_score : bool, default=False
        Predict each training row by the members that did not draw it, as `oob_prediction_`.
        `oob_score_` is then its R², or its `scoring` if that is given.

    Notes
    -----
    The other parameters, and the attributes, are those of `RandomSubspaceClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from rsm_bench import RandomSubspaceRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = RandomSubspaceRegressor(Ridge(0.1), n_estimators=20, random_state=0).fit(X, y)
    >>> model.member_predict(X[:3]).shape
    (20, 3)
    """

    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Draw the subspaces and fit the members.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            It may have nominal columns and missing values.
        y : array of shape (n_rows,)
            The targets.
        sample_weight : array of shape (n_rows,), default=None
            The rows' weights, for a learner that takes them.
        groups : array of shape (n_rows,), default=None
            Rows with one label, such as a subject's, stay together in every inner split.

        Returns
        -------
        self
        """
        estimator = checked_learner(self.estimator, DecisionTreeRegressor(), self._task)
        out_of_bag = self._fit_supervised(estimator, X, y, sample_weight, groups, "r2")
        if out_of_bag is not None:
            self.oob_prediction_ = out_of_bag[:, 0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The members' combined prediction.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)

        Returns
        -------
        targets : ndarray of shape (n_rows,)
        """
        return self._combined(self._queries(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The prediction of the first 1, 2, ..., L members.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)

        Yields
        ------
        targets : ndarray of shape (n_rows,)
        """
        return self._staged(X)

    def member_predict(self, X: Any) -> np.ndarray:
        """Every member's prediction, as a combiner gets them.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)

        Returns
        -------
        outputs : ndarray of shape (n_estimators, n_rows)
        """
        return self._member_outputs(X)[:, 0]
