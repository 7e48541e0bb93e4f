"""The transformer that makes an ensemble of trees a Rotation Forest."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.ensemble.randomness import random_order
from rsm_bench.errors import UserError
from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import address
from rsm_bench.kernels.streams import below, substream, uniform
from rsm_bench.learners.base import is_count, is_positive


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
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Find the axes, and give the rows on them."""
        X = self._fit(X, y)
        return _rotated(X, self._order, self._axes)

    def _fit(self, X: Any, y: Any) -> np.ndarray:
        """Returns `X` as checked, since checking a small table takes longer than rotating it."""
        if not (is_count(self.group_size) and is_positive(self.share)):
            raise UserError("group_size must be a whole number of at least 1, and share above 0.")
        X = validate_data(self, X, dtype=np.float64, order="C")
        y = np.zeros(len(X)) if y is None else np.asarray(y)
        classes = np.unique(np.zeros(len(X)) if y.dtype.kind == "f" else y, return_inverse=True)[1]
        seed = self.random_state
        if not is_count(seed, least=0):
            seed = check_random_state(seed).randint(2**31 - 1)
        self._order, size = random_order(int(seed), X.shape[1]), min(self.group_size, X.shape[1])
        scatters = _scatters(X, classes, self._order, size, float(self.share), int(seed))
        self._axes = np.linalg.eigh(scatters).eigenvectors
        if rest := X.shape[1] % size:
            self._axes[-1, :rest, :rest] = np.linalg.eigh(scatters[-1, :rest, :rest]).eigenvectors
        self._n_features_out = X.shape[1]
        return X

    def transform(self, X: Any) -> np.ndarray:
        """The rows on the new axes."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return _rotated(X, self._order, self._axes)


@kernel
def _scatters(
    X: np.ndarray, classes: np.ndarray, order: np.ndarray, size: int, share: float, seed: int
) -> np.ndarray:
    """For each group of columns in `order`, the scatter matrix of its own sample of rows."""
    scatters = np.zeros((-(-len(order) // size), size, size))
    is_kept, rows = np.empty(classes.max() + 1, np.bool_), np.empty(len(X) + 1, np.int64)
    for group in range(len(scatters)):
        stream, n_kept = substream(seed, group), 0
        while not n_kept:
            for label in range(len(is_kept)):
                stream, draw = uniform(stream)
                is_kept[label] = draw < 0.5
            for row in range(len(X)):
                rows[n_kept] = row
                n_kept += is_kept[classes[row]]
        columns = order[group * size : (group + 1) * size]
        sample = np.empty((len(columns), max(1, round(share * n_kept))))
        for i in range(sample.shape[1]):
            stream, place = below(stream, n_kept)
            for j in range(len(columns)):
                sample[j, i] = X[rows[place], columns[j]]
        for j in range(len(columns)):
            values, mean = sample[j], sample[j].mean()
            for i in range(len(values)):
                values[i] -= mean
            for other in range(j + 1):  # `eigh` reads the lower triangle
                scatters[group, j, other] = np.dot(values, sample[other])
    return scatters


@kernel
def _rotated(X: np.ndarray, order: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """In `order`, a new column mixes only its neighbours: the rotation is a band of diagonals."""
    size, n_columns = axes.shape[1], len(order)
    diagonals = np.zeros((2 * size - 1, n_columns))
    for column in range(n_columns):
        group, axis = divmod(column, size)
        for j in range(min(size, n_columns - group * size)):
            diagonals[size - 1 + j - axis, column] = axes[group, j, axis]
    result, shuffled = np.zeros(X.shape), np.zeros(n_columns + 2 * size)
    for row in range(len(X)):
        values, target = address(X[row]), address(result[row])
        for column in range(n_columns):
            shuffled[np.uint64(size - 1 + column)] = values[order[column]]
        for shift in range(len(diagonals)):
            weights, neighbours = address(diagonals[shift]), address(shuffled[shift:])
            for column in range(n_columns):
                target[column] += weights[column] * neighbours[column]
    shuffled[0] = diagonals[0, 0]  # keeps the arrays alive while their addresses are used
    return result
