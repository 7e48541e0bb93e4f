"""Nearest neighbours by the cosine in a dense table: a matrix product for each member."""

from typing import Any

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import (
    LANES,
    address,
    advance,
    load,
    lowest_bit,
    set_lanes,
    store,
    whole_vectors,
)
from rsm_bench.kernels.tiles import empty_aligned, in_tiles, multiply, squared_norms, tile_at
from rsm_bench.learners.base import Queries, dense
from rsm_bench.learners.centred import transposed
from rsm_bench.learners.neighbours.box_tree import BoxTree
from rsm_bench.learners.neighbours.candidates import Found, room_for
from rsm_bench.learners.neighbours.index import COSINE, Index
from rsm_bench.learners.neighbours.ranking import ROUNDING, cosine_distance, insert, inverse_length
from rsm_bench.learners.units import power_of_two

_CACHED_CELLS = 2**15  # of the training rows that all queries are compared with in turn


class CosineIndex(Index):
    def __init__(self, X: Any) -> None:
        super().__init__(X.shape, COSINE)
        self._by_column, self._factors = _scaled(dense(X))

    def part(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (self._by_column[np.ix_(columns, rows)] / self._factors[rows]).T

    def search(
        self,
        queries: Queries,
        subspaces: list[np.ndarray],
        k: int,
        with_distances: bool,
        rows: np.ndarray | None = None,
        trees: list[BoxTree | None] | None = None,
    ) -> list[Found]:
        by_column, _ = queries.shared(CosineIndex, lambda: _scaled(queries.rows()))
        rows = np.arange(self.n_rows) if rows is None else rows
        lists = [room_for(queries.n_rows, k, True) for _ in subspaces]
        for subspace, found in zip(subspaces, lists, strict=True):
            _search(self._by_column, rows, by_column, subspace, found)
        return lists


def _scaled(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Transposed, with each row times the power of two that keeps its squares in range."""
    by_column = transposed(X, np.zeros(X.shape[1]))
    factors = power_of_two(np.maximum(X.max(axis=1), -X.min(axis=1).astype(np.float64)))
    by_column *= factors
    return by_column, factors


@kernel
def _inverse_lengths(tiles: np.ndarray) -> np.ndarray:
    lengths = squared_norms(tiles)
    for i in range(len(lengths)):
        lengths[i] = inverse_length(lengths[i])
    return lengths


@kernel
def _search(
    train: np.ndarray, rows: np.ndarray, queries: np.ndarray, columns: np.ndarray, found: Found
) -> None:
    """Until the end, the lists hold minus the cosines."""
    (n_queries, k), d = found.neighbours.shape, len(columns)
    points, memory = (
        in_tiles(queries, columns, np.arange(n_queries)),
        empty_aligned(LANES * (LANES + 2)),
    )
    factors, limits = _inverse_lengths(points), np.full(len(points) * LANES, -np.inf)
    found.distances[:], limits[:n_queries] = np.inf, np.inf
    products, keys = address(memory), advance(address(memory), LANES * LANES)
    step = whole_vectors(_CACHED_CELLS // d + 1)
    for start in range(0, len(rows), step):
        chosen = rows[start : start + step]
        tiles = in_tiles(train, columns, chosen)
        scales = _inverse_lengths(tiles)
        for group in range(0, n_queries, LANES):  # a query to a lane
            factor, point = 0.0 - load(address(factors), group), tile_at(points, group // LANES)
            for first in range(0, len(chosen), LANES):
                size = min(LANES, len(chosen) - first)
                multiply(
                    tile_at(tiles, first // LANES),
                    (1, LANES),
                    size,
                    point,
                    d,
                    products,
                    LANES,
                    False,
                )
                for i in range(size):
                    measured = load(products, i * LANES) * address(scales)[first + i] * factor
                    nearer = set_lanes(measured < load(address(limits), group))
                    store(keys, 0, measured)
                    while nearer:
                        query = group + lowest_bit(nearer)
                        listed, nearest = (
                            address(found.distances[query]),
                            address(found.neighbours[query]),
                        )
                        insert(listed, nearest, k, keys[query - group], chosen[first + i], ROUNDING)
                        limits[query] = listed[k - 1] - ROUNDING
                        nearer &= nearer - 1
    for query in range(n_queries):
        for i in range(k):
            found.distances[query, i] = cosine_distance(-found.distances[query, i])
    memory[0] = points[0, 0, 0]  # keeps the arrays alive while their addresses are used
