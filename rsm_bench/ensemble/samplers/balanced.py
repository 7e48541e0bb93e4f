"""A sampler that uses all features equally often."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator


class BalancedSampler(BaseEstimator):
    """Give each member the features that have been used least so far.

    However many members there are, no feature is in two more of them than any other.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from rsm_bench import BalancedSampler, RandomSubspaceClassifier
    >>> model = RandomSubspaceClassifier(n_estimators=13, max_features=4, sampler=BalancedSampler())
    >>> np.bincount(np.concatenate(model.fit(*load_wine(return_X_y=True)).subspaces_))
    array([4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4])
    """

    takes_sparse = True

    def fit(self, X: Any, y: Any = None, features: np.ndarray | None = None) -> Self:
        """Start counting the uses of `features`, by default all columns of `X`."""
        self.features_ = np.arange(X.shape[1]) if features is None else features
        self.uses_ = np.zeros(len(self.features_))
        return self

    def sample(self, d: int, rng: np.random.Generator) -> np.ndarray:
        """The next member's `d` features. `rng` decides among those used equally often."""
        chosen = np.argsort(self.uses_ + rng.random(len(self.uses_)))[:d]
        self.uses_[chosen] += 1
        return self.features_[chosen]
