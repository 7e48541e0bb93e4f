"""Which attributes and rows each member sees.

Member i depends only on the seed and i, so the first L members of a large ensemble are the
ensemble of size L. Its subspace is the first d entries of one draw, so sizes are nested too.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsm_bench.ensemble.feature_groups import FeatureGroups
from rsm_bench.errors import UserError, unknown
from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.streams import below, substream, uniform
from rsm_bench.learners.base import Members, is_count

# Each purpose has a stream of its own, so that changing one setting disturbs no other draw.
_ATTRIBUTES, _SIZE, _ROWS, _ROW_COUNT, _MODEL, _ORDER = range(6)
REPLACE_MODES = (False, True, "matched")


@dataclass(frozen=True)
class Sampling:
    """A sampling plan; the fields mean what the estimators' parameters mean."""

    max_features: Any = 1.0
    replace: bool | str = False
    max_samples: Any = 1.0
    bootstrap: bool = False
    feature_weights: Any = None

    def too_few(self, n_drawable: int) -> str:
        """Why so many features do not suffice, or else nothing."""
        if self.replace or isinstance(self.max_features, str):
            return ""
        d = max(counts_of(self.max_features, n_drawable))
        return f"d={d} exceeds the {n_drawable} attributes" if d > n_drawable else ""


def count_of(size: Any, total: int, name: str = "max_features") -> int:
    """A count, a share of `total`, "half" or "sqrt", as a count."""
    if is_count(size):
        return int(size)
    if isinstance(size, float | np.floating) and 0 < size <= 1:
        return max(1, math.floor(float(str(size)) * total + 1e-9))  # 0.29 * 100 is 28.999...
    if isinstance(size, str) and size in ("half", "sqrt"):
        return max(1, total // 2 if size == "half" else math.isqrt(total))
    raise UserError(
        f"{name}={size!r} is not a size. Give a count of at least 1, a share in (0, 1], 'half', "
        "'sqrt', a (low, high) tuple, or a list with one size for each member."
    )


def counts_of(size: Any, total: int, name: str = "max_features") -> tuple[int, ...] | list[int]:
    """A tuple (low, high) to draw from, or a list to go through in turn."""
    if isinstance(size, list | np.ndarray) and len(size):
        return [count_of(each, total, name) for each in size]
    ends = size if isinstance(size, tuple) and len(size) == 2 else (size, size)
    low, high = (count_of(end, total, name) for end in ends)
    if low > high:
        raise UserError(f"{name}={size!r} runs from {low} down to {high}. Put the lower first.")
    return low, high


@kernel
def _uniforms(seed: int, purpose: int, members: np.ndarray, width: int) -> np.ndarray:
    draws = np.empty((len(members), width))
    for i in range(len(members)):
        stream = substream(substream(seed, purpose), members[i])
        for j in range(width):
            stream, draws[i, j] = uniform(stream)
    return draws


@kernel
def _row_counts(
    seed: int, members: np.ndarray, sizes: np.ndarray, n_rows: int, bootstrap: bool
) -> np.ndarray:
    counts = np.zeros((len(members), n_rows), np.int32)
    for i in range(len(members)):
        stream, wanted = substream(substream(seed, _ROWS), members[i]), sizes[i]
        for step in range(wanted if bootstrap else n_rows):
            stream, draw = below(stream, n_rows if bootstrap else n_rows - step)
            if bootstrap:
                counts[i, draw] += 1
            else:  # Knuth's selection sampling
                counts[i, step] = draw < wanted
                wanted -= draw < wanted
    return counts


def random_order(seed: int, n_rows: int) -> np.ndarray:
    return np.argsort(_uniforms(seed, _ORDER, np.zeros(1, np.int64), n_rows)[0])


class Draw:
    """A sampling plan applied to one training set. `bounds` maps attributes to columns."""

    def __init__(
        self,
        plan: Sampling,
        bounds: np.ndarray,
        n_rows: int,
        seed: int,
        groups: FeatureGroups | None = None,
    ) -> None:
        self.plan, self._bounds, self._n_rows, self._seed = plan, bounds, n_rows, seed
        self._groups, self.n_drawable = groups, len(groups) if groups else len(bounds) - 1
        if plan.replace not in REPLACE_MODES:
            raise unknown("replace", plan.replace, REPLACE_MODES)
        self._d = counts_of(plan.max_features, self.n_drawable)
        self._n = counts_of(plan.max_samples, n_rows, "max_samples")
        self._weights = _checked_weights(plan.feature_weights, len(bounds) - 1)
        if groups and self._weights is not None:
            self._weights = _checked_weights(groups.means(self._weights), len(groups))
        available = self.n_drawable if self._weights is None else np.count_nonzero(self._weights)
        if not plan.replace and max(self._d) > available:
            noun = "feature group" if groups else "feature"
            raise UserError(
                f"Members cannot draw {max(self._d)} of {available} {noun}(s) "
                "without replacement. Lower max_features or set replace=True."
            )
        if not plan.bootstrap and max(self._n) > n_rows:
            raise UserError(
                f"Members cannot draw {max(self._n)} of {n_rows} rows without replacement. "
                "Lower max_samples or set bootstrap=True."
            )
        self.samples_rows = bool(plan.bootstrap) or min(self._n) < n_rows

    def _sizes(self, counts: Any, purpose: int, members: np.ndarray) -> np.ndarray:
        if isinstance(counts, list):
            return np.array(counts)[members % len(counts)]
        low, high = counts
        shares = _uniforms(self._seed, purpose, members, 1)[:, 0]
        return low + (shares * (high - low + 1)).astype(np.int64)

    def subspaces(self, members: np.ndarray) -> Members:
        """The members' attributes, in the place of columns, and no rows."""
        drawn = self.drawn(members)
        return self._groups.attributes_of(drawn) if self._groups else drawn

    def drawn(self, members: np.ndarray) -> Members:
        """As `subspaces`, but only what was drawn: feature groups, if there are any."""
        sizes = self._sizes(self._d, _SIZE, members)
        step = max(1, 2**20 // max(self.n_drawable, sizes.max()))
        attributes = [
            self._attributes(members[start : start + step], sizes[start : start + step])
            for start in range(0, len(members), step)
        ]
        seeds = (_uniforms(self._seed, _MODEL, members, 1)[:, 0] * 2**53).astype(np.uint64)
        drawn = Members(np.concatenate(attributes), np.concatenate([[0], np.cumsum(sizes)]), seeds)
        return drawn.distinct()[0] if self.plan.replace == "matched" else drawn

    def _attributes(self, members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        total, weights = self.n_drawable, self._weights
        if self.plan.replace:
            shares = _uniforms(self._seed, _ATTRIBUTES, members, sizes.max())
            if weights is None:
                draws = (shares * total).astype(np.int64)
            else:
                edges = np.cumsum(weights)
                draws = np.searchsorted(edges / edges[-1], shares, side="right")
        elif sizes.min() == total:
            draws = np.broadcast_to(np.arange(total), (len(members), total))
        else:
            # Attributes arrive after exponential waits; the first d form a weighted sample.
            waits = _uniforms(self._seed, _ATTRIBUTES, members, total)
            if weights is not None:
                with np.errstate(divide="ignore"):
                    waits = -np.log1p(-waits) / weights
            draws = np.argsort(waits, axis=1)
            draws[sizes == total] = np.arange(total)
        return draws[np.arange(draws.shape[1]) < sizes[:, None]]

    def members(self, members: np.ndarray) -> Members:
        counts = self.row_counts(members) if self.samples_rows else None
        return replace(self.subspaces(members).expanded(self._bounds), counts=counts)

    def row_counts(self, members: np.ndarray) -> np.ndarray:
        """How often each member drew each row."""
        sizes = self._sizes(self._n, _ROW_COUNT, members)
        return _row_counts(self._seed, members, sizes, self._n_rows, bool(self.plan.bootstrap))


def _checked_weights(weights: Any, n_attributes: int) -> np.ndarray | None:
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
