"""Nearest neighbours in a sparse table, for sixteen members at once, one to a lane.

A distance is the sizes of two rows less twice their *overlap*, which only the columns that both
have can add to. So a query visits just the training rows that share a column with it.
"""

from typing import Any

import numpy as np
from scipy import sparse

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    address,
    advance,
    aligned,
    broadcast,
    load,
    lowest_bit,
    multiply_add,
    set_lanes,
    store,
    to_float,
)
from rsm_bench.learners.base import Queries
from rsm_bench.learners.neighbours.box_tree import BoxTree
from rsm_bench.learners.neighbours.candidates import Found, room_for
from rsm_bench.learners.neighbours.index import COSINE, MANHATTAN, Index
from rsm_bench.learners.neighbours.ranking import ROUNDING, cosine_distance, insert, inverse_length
from rsm_bench.learners.nonzeros import Nonzeros
from rsm_bench.learners.units import power_of_two
from rsm_bench.sparsity import canonical

_FARTHEST = 1e140  # no squared distance overflows


class SparseIndex(Index):
    searched_together = LANES

    def __init__(self, X: Any, metric: str) -> None:
        super().__init__(X.shape, metric)
        cells = Nonzeros.by_column(X)
        self._factor = float(power_of_two(np.abs(cells.values).max(initial=0)))
        self._cells = cells._replace(values=cells.values * self._factor)
        if metric != COSINE and not 2.0**-10 < self._factor < 2.0**10:
            self.unit = self._factor

    def part(self, rows: np.ndarray, columns: np.ndarray) -> Any:
        bounds, places, values = self._cells
        X = sparse.csc_array((values / self._factor, places, bounds), (self.n_rows, self.n_columns))
        return canonical(X[:, columns][rows])

    def search(
        self,
        queries: Queries,
        subspaces: list[np.ndarray],
        k: int,
        with_distances: bool,
        rows: np.ndarray | None = None,
        trees: list[BoxTree | None] | None = None,
    ) -> list[Found]:
        repeats = np.zeros((self.n_columns, LANES), np.float32)
        for lane, subspace in enumerate(subspaces):
            repeats[:, lane] = np.bincount(subspace, minlength=self.n_columns)
        found = room_for(len(subspaces) * queries.n_rows, k, True)
        _search(
            self._cells, self.n_rows, np.arange(self.n_rows) if rows is None else rows,
            queries.shared(self, lambda: self._scaled(queries)), repeats,
            self.metric == MANHATTAN, self.metric == COSINE, found,
        )  # fmt: skip
        if self.metric != COSINE:
            found.distances[:] *= self.unit / self._factor
        return [
            Found(*parts)
            for parts in zip(*(np.split(part, len(subspaces)) for part in found), strict=True)
        ]

    def _scaled(self, queries: Queries) -> Nonzeros:
        cells = queries.by_row()
        with np.errstate(over="ignore"):
            return cells._replace(values=(cells.values * self._factor).clip(-_FARTHEST, _FARTHEST))


@inlined
def _overlap(first: float, second: float, is_manhattan: bool) -> float:
    if is_manhattan:
        return max(min(first, second), 0.0) + max(min(-first, -second), 0.0)
    return first * second


@kernel
def _search(
    train: Nonzeros,
    n_rows: int,
    rows: np.ndarray,
    queries: Nonzeros,
    repeats: np.ndarray,
    is_manhattan: bool,
    is_cosine: bool,
    found: Found,
) -> None:
    """Lists hold *keys*, which lack the query's own size, until `_finish` makes them distances."""
    n_queries, k = len(queries.bounds) - 1, found.neighbours.shape[1]
    n_members = len(found.neighbours) // n_queries
    memory = np.zeros((2 * n_rows + 4) * LANES)
    sizes = aligned(address(memory))
    overlaps = advance(sizes, n_rows * LANES)
    query_sizes = advance(overlaps, n_rows * LANES)
    limits, keys = advance(query_sizes, LANES), advance(query_sizes, 2 * LANES)
    bounds, places, values = address(train.bounds), address(train.places), address(train.values)
    for column in range(len(repeats)):
        weights = to_float(load(address(repeats), column * LANES))
        for cell in range(bounds[column], bounds[column + 1]):
            term, place = _overlap(values[cell], values[cell], is_manhattan), places[cell] * LANES
            store(sizes, place, multiply_add(weights, term, load(sizes, place)))
    for i in range(n_rows * LANES if is_cosine else 0):
        sizes[i] = inverse_length(sizes[i])

    for query in range(n_queries):
        total = broadcast(0.0)
        for entry in range(queries.bounds[query], queries.bounds[query + 1]):
            column, value = queries.places[entry], queries.values[entry]
            weights = to_float(load(address(repeats), column * LANES))
            total = multiply_add(weights, _overlap(value, value, is_manhattan), total)
            for cell in range(bounds[column], bounds[column + 1]):
                term, place = _overlap(value, values[cell], is_manhattan), places[cell] * LANES
                store(overlaps, place, multiply_add(weights, term, load(overlaps, place)))
        store(query_sizes, 0, total)
        for lane in range(LANES):
            limits[lane] = np.inf if lane < n_members else -np.inf
        for lane in range(n_members):
            found.distances[lane * n_queries + query] = np.inf
        for row in rows:
            overlap, size = load(overlaps, row * LANES), load(sizes, row * LANES)
            store(overlaps, row * LANES, 0.0)
            measured = overlap * size * -1.0 if is_cosine else multiply_add(overlap, -2.0, size)
            nearer = set_lanes(measured < load(limits, 0))
            if nearer:
                store(keys, 0, measured)
            while nearer:
                lane = lowest_bit(nearer)
                slot = (lane * n_queries + query) * k
                listed, size_of_query = advance(address(found.distances), slot), query_sizes[lane]
                slack = ROUNDING * (
                    np.sqrt(size_of_query) if is_cosine else 2 * size_of_query + keys[lane]
                )
                insert(listed, advance(address(found.neighbours), slot), k, keys[lane], row, slack)
                limits[lane] = listed[k - 1] - slack
                nearer &= nearer - 1
        for lane in range(n_members):
            _finish(
                found.distances[lane * n_queries + query],
                query_sizes[lane],
                is_manhattan,
                is_cosine,
            )
    memory[0] = 0  # keeps the array alive while its address is used


@inlined
def _finish(keys: np.ndarray, query_size: float, is_manhattan: bool, is_cosine: bool) -> None:
    for i in range(len(keys)):
        if is_cosine:
            keys[i] = cosine_distance(-keys[i] * inverse_length(query_size))
            continue
        measure = keys[i] + query_size
        measure = measure if measure > ROUNDING * query_size else 0.0
        keys[i] = measure if is_manhattan else np.sqrt(measure)
