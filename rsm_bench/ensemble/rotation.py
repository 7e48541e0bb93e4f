"""The transformer that makes an ensemble of trees a Rotation Forest."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.errors import UserError
from rsm_bench.learners.base import is_amount, is_count


class Rotation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Rotate random groups of features onto their principal axes, and keep every axis.

    Each group's axes come from a bootstrap sample of a random subset of the classes. Scale the
    features first.

    Parameters
    ----------
    group_size : int, default=3
        The features in each group. The last group may be smaller.
    share : float, default=0.75
        The size of each bootstrap sample, as a share of the rows of its classes.
    random_state : int, RandomState or None, default=None

    References
    ----------
    J. Rodríguez, L. Kuncheva and C. Alonso (2006), "Rotation Forest", IEEE TPAMI 28(10).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rsm_bench import Rotation
    >>> Rotation(random_state=0).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 4)
    """

    def __init__(self, group_size: int = 3, share: float = 0.75, random_state: Any = None) -> None:
        self.group_size = group_size
        self.share = share
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the axes. `y` counts only if it holds classes."""
        if not (is_count(self.group_size) and is_amount(self.share) and self.share > 0):
            raise UserError("group_size must be a whole number of at least 1, and share above 0.")
        X, random = validate_data(self, X, dtype=np.float64), check_random_state(self.random_state)
        y = np.zeros(len(X)) if y is None else np.asarray(y)
        classes = np.unique(np.zeros(len(X)) if y.dtype.kind == "f" else y, return_inverse=True)[1]
        order, blocks = random.permutation(X.shape[1]), []
        for start in range(0, len(order), self.group_size):
            is_kept = np.zeros(classes.max() + 1, bool)
            while not is_kept.any():
                is_kept = random.random_sample(len(is_kept)) < 0.5
            rows = np.flatnonzero(is_kept[classes])
            rows = random.choice(rows, max(1, round(self.share * len(rows))))
            sample = X[np.ix_(rows, order[start : start + self.group_size])]
            sample -= sample.mean(axis=0)
            blocks.append(np.linalg.eigh(sample.T @ sample).eigenvectors)
        self.rotation_ = sparse.csr_array(sparse.block_diag(blocks))[np.argsort(order)]
        self._n_features_out = X.shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The rows on the new axes."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.rotation_
