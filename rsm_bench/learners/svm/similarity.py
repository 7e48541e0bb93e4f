"""An SVM's kernel function, called the *similarity* here, as a kernel is compiled code.

It is the inner product of two rows or, with `gamma` above zero, exp(-gamma * squared distance).
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    address,
    advance,
    broadcast,
    exp,
    load,
    lower_of,
    multiply_add,
    store,
)
from rsm_bench.kernels.tiles import empty_aligned, in_tiles, multiply, squared_norms, tile_at

_SOURCES_AT_ONCE = 96


class Subspace(NamedTuple):
    """One member's view of a transposed table."""

    by_column: np.ndarray
    columns: np.ndarray
    gamma: float


class Expansion(NamedTuple):
    """Weighted sums of the similarities to some rows.

    Group g holds `rows[bounds[g]:bounds[g + 1]]`. They add to sum `sums[g, c]`, with the weights
    in row c of `weights`.
    """

    rows: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray
    sums: np.ndarray


@kernel
def single_sum(rows: np.ndarray, weights: np.ndarray) -> Expansion:
    kept = np.flatnonzero(weights)
    return Expansion(
        rows[kept],
        weights[kept].reshape(1, -1),
        np.array([0, len(kept)]),
        np.zeros((1, 1), np.int64),
    )


@inlined
def similarity(products: Lanes, norm: float, norms: Lanes, gamma: float) -> Lanes:
    """From one row's inner products with sixteen others, and all their squared norms."""
    if gamma == 0:
        return products
    return exp(lower_of(broadcast(0.0), multiply_add(products, 2.0, -norm - norms) * gamma))


@kernel
def evaluate(
    space: Subspace, expansion: Expansion, table: np.ndarray, rows: np.ndarray, n_sums: int
) -> np.ndarray:
    """The sums for some `rows` of a transposed `table`, shaped (sums, rows and their padding)."""
    targets = in_tiles(table, space.columns, rows)
    result = np.zeros((n_sums, len(targets) * LANES))
    if space.gamma == 0 and n_sums < len(expansion.rows):
        slopes, d = _slopes(space, expansion, n_sums), len(space.columns)
        for tile in range(len(targets)):
            sums = advance(address(result), tile * LANES)
            multiply(
                address(slopes),
                (d, 1),
                n_sums,
                tile_at(targets, tile),
                d,
                sums,
                result.shape[1],
                False,
            )
        return result
    norms = squared_norms(targets)
    for start in range(0, len(expansion.rows), _SOURCES_AT_ONCE):
        _add_terms(space, expansion, start, targets, norms, result)
    return result


@kernel
def _slopes(space: Subspace, expansion: Expansion, n_sums: int) -> np.ndarray:
    """A linear sum over many rows is the inner product with their weighted sum."""
    slopes = np.zeros((n_sums, len(space.columns)))
    for j in range(len(space.columns)):
        values = address(space.by_column[space.columns[j]])
        for group in range(len(expansion.sums)):
            for c in range(len(expansion.weights)):
                total, weights = 0.0, address(expansion.weights[c])
                for i in range(expansion.bounds[group], expansion.bounds[group + 1]):
                    total += weights[i] * values[address(expansion.rows)[i]]
                slopes[expansion.sums[group, c], j] += total
    return slopes


@kernel
def _add_terms(
    space: Subspace,
    expansion: Expansion,
    start: int,
    targets: np.ndarray,
    norms: np.ndarray,
    result: np.ndarray,
) -> None:
    """Those of the next `_SOURCES_AT_ONCE` rows of the expansion."""
    chosen = expansion.rows[start : start + _SOURCES_AT_ONCE]
    sources, stop = in_tiles(space.by_column, space.columns, chosen), start + len(chosen)
    source_norms, (n_weights, n_rows) = squared_norms(sources), expansion.weights.shape
    memory = empty_aligned((_SOURCES_AT_ONCE + n_weights) * LANES)
    values, terms = address(memory), advance(address(memory), _SOURCES_AT_ONCE * LANES)
    for tile in range(len(targets)):
        for first in range(0, len(chosen), LANES):
            multiply(
                tile_at(sources, first // LANES), (1, LANES), min(LANES, len(chosen) - first),
                tile_at(targets, tile), len(space.columns), advance(values, first * LANES),
                LANES, False,
            )  # fmt: skip
        target_norms = load(address(norms), tile * LANES)
        for i in range(len(chosen)):
            products = load(values, i * LANES)
            store(
                values, i * LANES, similarity(products, source_norms[i], target_norms, space.gamma)
            )
        for group in range(len(expansion.sums)):
            first, last = (
                max(expansion.bounds[group], start),
                min(expansion.bounds[group + 1], stop),
            )
            if first >= last:
                continue
            multiply(
                advance(address(expansion.weights), first), (n_rows, 1), n_weights,
                advance(values, (first - start) * LANES), last - first, terms, LANES, False,
            )  # fmt: skip
            for c in range(n_weights):
                place = expansion.sums[group, c] * result.shape[1] + tile * LANES
                store(address(result), place, load(address(result), place) + load(terms, c * LANES))
    memory[0] = 0  # keeps the array alive while its address is used
