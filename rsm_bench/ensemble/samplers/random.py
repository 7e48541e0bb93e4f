"""Draw attributes at random: the sampler of Ho (1998)."""

import numpy as np

from rsm_bench.ensemble.feature_groups import FeatureGroups
from rsm_bench.ensemble.randomness import ATTRIBUTES, uniforms
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.base import Members

_NUMBERS_AT_ONCE = 2**20


class RandomSampler:
    """Draws attributes, or one to stand for each of `groups`, in proportion to `weights`.

    A subspace is the first d entries of one random sequence, so a smaller is part of a larger.
    """

    def __init__(
        self,
        n_attributes: int,
        weights: np.ndarray | None = None,
        replace: bool = False,
        groups: FeatureGroups | None = None,
    ) -> None:
        self.weights_ = self._weights = _checked_weights(weights, n_attributes)
        self._replace, self._noun = replace, "feature group" if groups else "feature"
        self._choices = groups.firsts if groups else np.arange(n_attributes)
        if groups and self._weights is not None:
            self._weights = _checked_weights(groups.means(self._weights), len(groups))

    def sample(self, d: int, rng: np.random.Generator) -> np.ndarray:
        return self.sample_many(
            np.zeros(1, np.int64), np.array([d]), int(rng.integers(2**62))
        ).columns

    def sample_many(self, members: np.ndarray, sizes: np.ndarray, seed: int) -> Members:
        total = len(self._choices)
        available = total if self._weights is None else np.count_nonzero(self._weights)
        if not self._replace and sizes.max() > available:
            raise UserError(
                f"Members cannot draw {sizes.max()} of {available} {self._noun}(s) without "
                "replacement. Lower max_features or set replace=True."
            )
        step = max(1, _NUMBERS_AT_ONCE // max(total, sizes.max()))
        bounds = np.concatenate([[0], np.cumsum(sizes)])
        columns = np.empty(bounds[-1], np.int64)
        for start in range(0, len(members), step):
            stop = min(start + step, len(members))
            draws = self._draw(members[start:stop], sizes[start:stop], seed)
            columns[bounds[start] : bounds[stop]] = self._choices[draws]
        return Members(columns, bounds, members.astype(np.uint64))

    def _draw(self, members: np.ndarray, sizes: np.ndarray, seed: int) -> np.ndarray:
        total, weights = len(self._choices), self._weights
        if self._replace:
            shares = uniforms(seed, ATTRIBUTES, members, sizes.max())
            if weights is None:
                draws = (shares * total).astype(np.int64)
            else:
                edges = np.cumsum(weights)
                draws = np.searchsorted(edges / edges[-1], shares, side="right")
        elif sizes.min() == total:
            draws = np.broadcast_to(np.arange(total), (len(members), total))
        else:
            # Attributes arrive after exponential waits; the first d form a weighted sample.
            waits = uniforms(seed, ATTRIBUTES, members, total)
            if weights is not None:
                with np.errstate(divide="ignore"):
                    waits = -np.log1p(-waits) / weights
            draws = _first_to_arrive(waits, sizes.max())
            draws[sizes == total] = np.arange(draws.shape[1])
        if sizes.min() == draws.shape[1]:
            return draws.ravel()
        return draws[np.arange(draws.shape[1]) < sizes[:, None]]


def _first_to_arrive(waits: np.ndarray, count: int) -> np.ndarray:
    """For each row, the places of its shortest waits, in order. It overwrites `waits`."""
    # Positive floats sort as their bits do. With the place in the last bits, a plain sort does
    # the work of an argsort, in a third of the time.
    keys, last_bits = waits.view(np.int64), 2 ** waits.shape[1].bit_length() - 1
    keys &= ~last_bits
    keys |= np.arange(waits.shape[1])
    if count < waits.shape[1]:
        keys.partition(count, axis=1)
    return np.sort(keys[:, :count], axis=1) & last_bits


def _checked_weights(weights: np.ndarray | None, n_attributes: int) -> np.ndarray | None:
    if weights is None:
        return None
    if isinstance(weights, str):
        raise unknown("feature_weights", weights, ["univariate", "an array of weights"])
    weights = np.asarray(weights, np.float64)
    if weights.shape != (n_attributes,) or not 0 < weights.sum() < np.inf or weights.min() < 0:
        raise UserError(
            f"feature_weights needs {n_attributes} finite, non-negative numbers, one for each "
            f"feature and not all zero; got shape {weights.shape}."
        )
    return weights
