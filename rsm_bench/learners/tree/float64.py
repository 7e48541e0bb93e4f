"""scikit-learn's trees, for columns that its own prediction would ruin by rounding to float32."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import tree
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.learners.base import dense


class _Float64Tree:
    """Walks rows down `tree_` in float64. The methods are those of scikit-learn's trees."""

    tree_: Any

    def _walk(self, X: Any) -> list[np.ndarray]:
        """Each row's node at each depth. A row that has reached its leaf stays there."""
        check_is_fitted(self)
        X = dense(validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64))
        left, right = self.tree_.children_left, self.tree_.children_right
        path = [np.zeros(len(X), np.intp)]
        for _ in range(self.tree_.max_depth):
            nodes = path[-1]
            values = X[np.arange(len(X)), self.tree_.feature[nodes].clip(min=0)]
            children = np.where(values <= self.tree_.threshold[nodes], left[nodes], right[nodes])
            path.append(np.where(children < 0, nodes, children))
        return path

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self._walk(X)[-1]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        path = np.array(self._walk(X))
        depths, rows = np.nonzero(np.diff(path, axis=0, prepend=-1))
        shape = path.shape[1], self.tree_.node_count
        return sparse.csr_matrix((np.ones_like(rows), (rows, path[depths, rows])), shape)


class _Float64Classifier(_Float64Tree):
    classes_: np.ndarray

    def predict_proba(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.tree_.value[self.apply(X), 0]

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class _Float64Regressor(_Float64Tree):
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.tree_.value[self.apply(X), 0, 0]


class Float64DecisionTreeClassifier(_Float64Classifier, tree.DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that predicts in float64."""


class Float64ExtraTreeClassifier(_Float64Classifier, tree.ExtraTreeClassifier):
    """An `ExtraTreeClassifier` that predicts in float64."""


class Float64DecisionTreeRegressor(_Float64Regressor, tree.DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that predicts in float64."""


class Float64ExtraTreeRegressor(_Float64Regressor, tree.ExtraTreeRegressor):
    """An `ExtraTreeRegressor` that predicts in float64."""


IN_FLOAT64 = {
    tree.DecisionTreeClassifier: Float64DecisionTreeClassifier,
    tree.ExtraTreeClassifier: Float64ExtraTreeClassifier,
    tree.DecisionTreeRegressor: Float64DecisionTreeRegressor,
    tree.ExtraTreeRegressor: Float64ExtraTreeRegressor,
}
