"""A sampler that goes through all subspaces of one size."""

import itertools
import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from rsm_bench.errors import UserError

MOST_SUBSPACES = 100_000


class ExhaustiveSampler(BaseEstimator):
    """Give every subspace of size d once, in a random order, before any is repeated.

    With `n_estimators=math.comb(D, d)` this is MATLAB's "AllPredictorCombinations". There may be
    up to 100,000 subspaces.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rsm_bench import ExhaustiveSampler, RandomSubspaceClassifier
    >>> model = RandomSubspaceClassifier(n_estimators=6, sampler=ExhaustiveSampler())
    >>> sorted(subspace.tolist() for subspace in model.fit(*load_iris(return_X_y=True)).subspaces_)
    [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    """

    takes_sparse = True

    def fit(self, X: Any, y: Any = None, features: np.ndarray | None = None) -> Self:
        """Start over with `features`, by default all columns of `X`."""
        self.features_ = np.arange(X.shape[1]) if features is None else features
        self.unused_: dict[int, list[tuple[int, ...]]] = {}
        return self

    def sample(self, d: int, rng: np.random.Generator) -> tuple[int, ...]:
        """The next member's `d` features."""
        if not self.unused_.get(d):
            if math.comb(len(self.features_), d) > MOST_SUBSPACES:
                raise UserError(
                    f"{len(self.features_):,} features have more than {MOST_SUBSPACES:,} "
                    f"subspaces of size {d}. Choose another size, or draw at random."
                )
            self.unused_[d] = list(itertools.combinations(self.features_.tolist(), d))
            rng.shuffle(self.unused_[d])
        return self.unused_[d].pop()
