"""Stacking: member weights that are learnt together, from held-out outputs."""

from typing import Self

import numpy as np
from scipy.optimize import nnls
from sklearn.base import BaseEstimator


class Stacking(BaseEstimator):
    """The weighted mean of the members with the least held-out squared error.

    The weights are non-negative and sum to one. This is what `voting="stacking"` stands for.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,)

    References
    ----------
    L. Breiman (1996), "Stacked regressions", Machine Learning 24.

    Examples
    --------
    >>> import numpy as np
    >>> from rsm_bench import Stacking
    >>> y = np.array([1.0, 2.0, 3.0])
    >>> Stacking().fit(np.array([y + 1, y - 3]), y).weights_.round(2)
    array([0.75, 0.25])
    """

    tasks = ("classification", "regression")

    def fit(
        self, outputs: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> Self:
        """Find the weights. For classes, `y` holds positions along the last axis of `outputs`."""
        wanted = np.eye(outputs.shape[2])[y] if outputs.ndim == 3 else y
        errors = (outputs - wanted).reshape(len(outputs), len(y), -1)
        if sample_weight is not None:
            errors *= np.sqrt(sample_weight / sample_weight.max())[:, None]
        errors = errors.reshape(len(outputs), -1).T / (np.abs(errors).max() or 1.0)
        # A last equation asks for a sum of one. Rescaling then gives the exact constrained optimum.
        system = np.vstack([errors / np.sqrt(len(y)), np.ones(len(outputs))])
        weights, _ = nnls(system, np.append(np.zeros(len(errors)), 1), maxiter=50 * len(outputs))
        self.weights_ = weights / weights.sum()
        return self

    def combine(self, outputs: np.ndarray) -> np.ndarray:
        """The weighted mean over the first axis."""
        return np.tensordot(self.weights_, outputs, axes=1)
