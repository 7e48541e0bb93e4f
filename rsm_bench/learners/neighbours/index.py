"""Exact nearest neighbours in any subspace, by whichever search suits it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import padded_columns
from rsm_bench.learners.base import Members, Queries, dense
from rsm_bench.learners.neighbours.binary_search import is_binary, search_binary
from rsm_bench.learners.neighbours.box_search import descend
from rsm_bench.learners.neighbours.box_tree import BoxTree, build_box_tree
from rsm_bench.learners.neighbours.candidates import FARTHEST_ROUGH, Found, Points, room_for
from rsm_bench.learners.neighbours.scan import TOGETHER, scan
from rsm_bench.learners.units import power_of_two

_DEEPEST_SHARED_LIST = 256
_WIDEST_TREE = 48  # in more dimensions, boxes prune nothing
_NARROWEST, _WIDEST, _FARTHEST = 2.0**-10, 2.0**400, 1e140
_SAMPLE = 31


class Index:
    """The training rows, ready to be searched. Ties go to the earlier row.

    Distances are those of the rows times `unit`, which is 1 unless the rows are tiny or huge.
    """

    def __init__(self, X: Any) -> None:
        rows = np.require(dense(X), np.float64, ["C", "W"])
        self._is_binary = is_binary(rows)
        centre, spread = (np.full(1, 0.5), 1.0) if self._is_binary else _centre_and_spread(rows)
        self.unit = 1.0 if _NARROWEST < spread < _WIDEST else float(power_of_two(spread))
        if spread >= _WIDEST:  # no further than needed, or narrow columns would underflow
            self.unit *= _WIDEST
        # Centring spends float32's digits on differences; scaling keeps their squares in range.
        self._centre, self._scale = self._bounded(centre), 1 / (spread * self.unit)
        self._points = self._prepare(rows)

    def _bounded(self, rows: np.ndarray) -> np.ndarray:
        """The rows in `unit`, within the range in which no distance overflows."""
        if self.unit == 1 and max(rows.max(), -rows.min()) <= _FARTHEST:
            return rows
        with np.errstate(over="ignore"):
            return np.clip(rows * self.unit, -_FARTHEST, _FARTHEST)

    def _prepare(self, rows: np.ndarray) -> Points:
        exact = self._bounded(rows)
        scaled = np.clip((exact - self._centre) * self._scale, -FARTHEST_ROUGH, FARTHEST_ROUGH)
        return Points(exact, padded_columns(scaled, np.float32, np.nan))

    def table_of(self, members: Members, member: int) -> tuple[np.ndarray, np.ndarray]:
        """A member's training table, with a row for each time it was drawn, and those rows."""
        rows = np.arange(len(self._points.exact))
        if members.counts is not None:
            rows = np.repeat(rows, members.counts[member])
        return self._points.exact[np.ix_(rows, members.columns_of(member))] / self.unit, rows

    def lasting_tree(self, members: Members, member: int, k: int) -> BoxTree | None:
        """A tree for the member to keep, if a scan would make even one prediction slow."""
        subspace, (exact, rough) = members.columns_of(member), self._points
        if members.counts is None and len(subspace) < 16 and len(exact) * len(subspace) > 2**18:
            return build_box_tree(exact, rough, subspace, k)
        return None

    def nearest(
        self,
        queries: Queries,
        members: Members,
        start: int,
        k: list[int],
        with_distances: bool,
        trees: list[BoxTree | None] | None = None,
    ) -> Iterator[Found]:
        """For member `start + i`, the `k[i]` nearest of the rows that it drew, in its subspace."""
        points = queries.shared(self, lambda: self._prepare(queries.rows()))
        is_bits = self._is_binary and queries.shared("binary", lambda: is_binary(points.exact))
        may_share = members.counts is None and not is_bits and len(set(k)) == 1
        for first in range(0, len(k), TOGETHER):
            group = range(first, min(first + TOGETHER, len(k)))
            subspaces = [members.columns_of(start + i) for i in group]
            if may_share and self._gain_from_sharing(subspaces, queries.n_rows):
                yield from scan(self._points, points, subspaces, k[0], with_distances)
                continue
            for i, subspace in zip(group, subspaces, strict=True):
                search = _Search(points, subspace, is_bits)
                if members.counts is None:
                    yield search(self._points, k[i], with_distances, trees[i] if trees else None)
                else:
                    counts = members.counts[start + i]
                    yield self._among_drawn(search, counts, k[i], with_distances, queries)

    def _gain_from_sharing(self, subspaces: list[np.ndarray], n_queries: int) -> bool:
        n_rows, n_columns = self._points.exact.shape
        sizes = [len(subspace) for subspace in subspaces]
        is_large = n_rows * n_queries > 2**15 and min(sizes) > _WIDEST_TREE
        return is_large and sum(sizes) > n_columns + 60  # adding up the segments costs as much

    def _among_drawn(
        self, search: "_Search", counts: np.ndarray, k: int, with_distances: bool, queries: Queries
    ) -> Found:
        exact, rough = self._points
        depth = min(len(counts), int((2 * k + 16) * len(counts) / counts.sum()))
        if depth <= _DEEPEST_SHARED_LIST and np.array_equal(search.subspace, range(len(rough))):
            # Bagged members all measure the same distances: each picks its rows from one list.
            ranked = queries.shared((self, depth), lambda: search(self._points, depth, True))
            found = room_for(queries.n_rows, k, True)
            if _pick_drawn(ranked, counts, found):
                return found
        rows = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        drawn = Points(exact[rows], padded_columns(rough[:, rows].T, np.float32, np.nan))
        found = search(drawn, k, with_distances)
        return found._replace(neighbours=rows[found.neighbours])


def _centre_and_spread(rows: np.ndarray) -> tuple[np.ndarray, float]:
    """A typical row, and how far rows stray from it. A few extreme rows move neither."""
    sample = rows[:: max(1, len(rows) // _SAMPLE)]
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    for part in sample, rows:
        gaps = np.abs(part / 2 - centre / 2).max(axis=1)
        gaps = np.sort(gaps[gaps > 0])
        if len(gaps):
            return centre, max(float(gaps[(len(gaps) - 1) // 2]), 1e-300)
    return centre, 1.0


@dataclass(frozen=True)
class _Search:
    """One member's search for some queries."""

    queries: Points
    subspace: np.ndarray
    is_bits: bool

    def __call__(
        self, train: Points, k: int, with_distances: bool, tree: BoxTree | None = None
    ) -> Found:
        n_rows, n_queries, d = len(train.exact), len(self.queries.exact), len(self.subspace)
        if self.is_bits and tree is None and 2**d >= n_rows // 8:  # else a tree merges the copies
            return search_binary(train, self.queries, self.subspace, k)
        repays_building = n_queries >= 64 + 8 * d and n_rows >= 64 * d + 32 * k
        if tree is None and repays_building and d <= _WIDEST_TREE:
            tree = build_box_tree(train.exact, train.rough, self.subspace, k)
        if tree is not None:
            found = room_for(n_queries, k, with_distances)
            if descend(tree, train, self.queries, self.subspace, found, n_rows // 3):
                return found
        return scan(train, self.queries, [self.subspace], k, with_distances)[0]


@kernel
def _pick_drawn(ranked: Found, counts: np.ndarray, found: Found) -> bool:
    """False if some query's list holds fewer than k drawn rows."""
    k = found.neighbours.shape[1]
    for query in range(len(found.neighbours)):
        n_found = place = 0
        while n_found < k:
            if place == ranked.neighbours.shape[1]:
                return False
            row = ranked.neighbours[query, place]
            for _ in range(min(counts[row], k - n_found)):
                found.neighbours[query, n_found] = row
                found.distances[query, n_found] = ranked.distances[query, place]
                n_found += 1
            place += 1
    return True
