"""Exact Euclidean or Manhattan neighbours in a dense table, by whichever search suits it."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import (
    LANES,
    absolute,
    address,
    advance,
    aligned_zeros,
    broadcast,
    count_from,
    gather,
    higher_of,
    largest,
    load,
    lower_of,
    padded_columns,
    store,
    where,
)
from rsm_bench.learners.base import Members, Queries, dense
from rsm_bench.learners.neighbours.binary_search import is_binary, search_binary
from rsm_bench.learners.neighbours.box_search import descend
from rsm_bench.learners.neighbours.box_tree import BoxTree, build_box_tree
from rsm_bench.learners.neighbours.candidates import FARTHEST_ROUGH, TILE, Found, Points, room_for
from rsm_bench.learners.neighbours.index import EUCLIDEAN, MANHATTAN, Index
from rsm_bench.learners.neighbours.scan import TOGETHER, scan
from rsm_bench.learners.units import power_of_two, sample_of, typical_row

_WIDEST_TREE = 48  # in more dimensions, boxes prune nothing
_TALL, _CLUSTER_SAMPLE, _FAR = 4096, 128, 1e4
_NARROWEST, _WIDEST, _FARTHEST = 2.0**-10, 2.0**400, 1e140


class DenseIndex(Index):
    searched_together = TOGETHER

    def __init__(self, X: Any, metric: str) -> None:
        super().__init__(X.shape, metric)
        self._l1 = True if metric == MANHATTAN else None
        rows = np.require(dense(X), np.float64, ["C", "W"])
        self._is_binary = is_binary(rows)
        centre, spread = (
            (np.full(self.n_columns, 0.5), 1.0) if self._is_binary else _centre_and_spread(rows)
        )
        self.unit = 1.0 if _NARROWEST < spread < _WIDEST else float(power_of_two(spread))
        if spread >= _WIDEST:  # no further than needed, or narrow columns would underflow
            self.unit *= _WIDEST
        # Centring spends float32's digits on differences; scaling keeps their squares in range.
        self._centre, self._scale = self._bounded(centre), 1 / (spread * self.unit)
        self._rough_type: Any = np.float32
        if not self._is_binary and _has_far_clusters(self._bounded(rows), self._centre):
            self._rough_type = np.float64
        self._points = self._prepare(rows)

    def _bounded(self, rows: np.ndarray) -> np.ndarray:
        """The rows in `unit`, within the range in which no distance overflows."""
        if self.unit == 1 and max(rows.max(), -rows.min()) <= _FARTHEST:
            return rows
        with np.errstate(over="ignore"):
            return np.clip(rows * self.unit, -_FARTHEST, _FARTHEST)

    def _prepare(self, rows: np.ndarray) -> Points:
        exact = self._bounded(rows)
        rough = aligned_zeros(self.n_columns, -(-len(rows) // TILE) * TILE, self._rough_type)
        _fill_rough(exact, self._centre, self._scale, rough)
        return Points(exact, rough)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._points.exact[np.ix_(rows, columns)] / self.unit

    def lasting_tree(self, members: Members, member: int, k: int) -> BoxTree | None:
        subspace, (exact, rough) = members.columns_of(member), self._points
        if members.counts is None and len(subspace) < 16 and len(exact) * len(subspace) > 2**18:
            return build_box_tree(exact, rough, subspace, k)
        return None

    def search(
        self,
        queries: Queries,
        subspaces: list[np.ndarray],
        k: int,
        with_distances: bool,
        rows: np.ndarray | None = None,
        trees: list[BoxTree | None] | None = None,
    ) -> list[Found]:
        points = queries.shared(self, lambda: self._prepare(queries.rows()))
        is_bits = self._is_binary and queries.shared("binary", lambda: is_binary(points.exact))
        train = self._points
        if rows is not None:
            train = Points(
                train.exact[rows], padded_columns(train.rough[:, rows].T, self._rough_type, np.nan)
            )
        if not is_bits and self._gain_from_sharing(subspaces, queries.n_rows):
            lists = scan(train, points, subspaces, k, with_distances, self._l1)
        else:
            lists = [
                self._search_one(train, points, subspace, k, with_distances, is_bits, tree)
                for subspace, tree in zip(subspaces, trees or [None] * len(subspaces), strict=True)
            ]
        for neighbours, distances in lists:
            if self.metric == EUCLIDEAN:
                np.sqrt(distances, out=distances)
            if rows is not None:
                neighbours[:] = rows[neighbours]
        return lists

    def _search_one(
        self,
        train: Points,
        queries: Points,
        subspace: np.ndarray,
        k: int,
        with_distances: bool,
        is_bits: bool,
        tree: BoxTree | None,
    ) -> Found:
        n_rows, n_queries, d = len(train.exact), len(queries.exact), len(subspace)
        if is_bits and tree is None and 2**d >= n_rows // 8:  # else a tree merges the copies
            return search_binary(train, queries, subspace, k)
        repays_building = n_queries >= 64 + 8 * d and n_rows >= 64 * d + 32 * k
        if tree is None and repays_building and d <= _WIDEST_TREE:
            tree = build_box_tree(train.exact, train.rough, subspace, k)
        if tree is not None:
            found = room_for(n_queries, k, with_distances)
            if descend(tree, train, queries, subspace, found, n_rows // 3, self._l1):
                return found
        return scan(train, queries, [subspace], k, with_distances, self._l1)[0]

    def _gain_from_sharing(self, subspaces: list[np.ndarray], n_queries: int) -> bool:
        n_rows, n_columns = self._points.exact.shape
        sizes = [len(subspace) for subspace in subspaces]
        is_large = n_rows * n_queries > 2**15 and min(sizes) > _WIDEST_TREE
        return is_large and sum(sizes) > n_columns + 60  # adding up the segments costs as much


@kernel
def _fill_rough(exact: np.ndarray, centre: np.ndarray, scale: float, rough: np.ndarray) -> None:
    """See `Points`."""
    n_rows, n_columns = exact.shape
    for top in range(0, rough.shape[1], LANES):
        is_inside = count_from(top) < n_rows
        offsets = where(is_inside, count_from(0) * n_columns, 0)
        for column in range(n_columns):
            source = advance(address(exact), min(top, n_rows - 1) * n_columns + column)
            values = (gather(source, offsets) - centre[column]) * scale
            values = higher_of(
                lower_of(values, broadcast(FARTHEST_ROUGH)), broadcast(-FARTHEST_ROUGH)
            )
            store(address(rough[column]), top, where(is_inside, values, np.nan))


def _has_far_clusters(rows: np.ndarray, centre: np.ndarray) -> bool:
    """Whether many rows lie together so far from the centre that float32 could not part them.

    A code such as 9999999 for a missing value does that. Each such row would be a candidate for
    all the others, which in a tall table takes quadratic time.
    """
    if len(rows) < _TALL:
        return False
    sample = rows[:: len(rows) // _CLUSTER_SAMPLE] - centre
    gaps = cdist(sample, sample, "chebyshev")
    nearest = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    return bool(np.count_nonzero(np.abs(sample).max(axis=1) > _FAR * nearest) > 2)


@kernel
def _half_gaps(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Half of each row's largest difference from the centre, which cannot overflow."""
    gaps, n_whole = np.empty(len(rows)), len(centre) // LANES * LANES
    for row in range(len(rows)):
        widest = broadcast(0.0)
        for j in range(0, n_whole, LANES):
            halves = load(address(rows[row]), j) * 0.5 - load(address(centre), j) * 0.5
            widest = higher_of(absolute(halves), widest)
        gaps[row] = largest(widest)
        for j in range(n_whole, len(centre)):
            gaps[row] = max(gaps[row], abs(rows[row, j] / 2 - centre[j] / 2))
    return gaps


def _centre_and_spread(rows: np.ndarray) -> tuple[np.ndarray, float]:
    """A typical row, and how far rows stray from it. A few extreme rows move neither."""
    centre = typical_row(rows)
    for part in sample_of(rows), rows:
        gaps = _half_gaps(np.ascontiguousarray(part), centre)
        gaps = np.sort(gaps[gaps > 0])
        if len(gaps):
            return centre, max(float(gaps[(len(gaps) - 1) // 2]), 1e-300)
    return centre, 1.0
