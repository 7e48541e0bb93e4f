"""Apply the pseudo-inverse of a Gram matrix by Cholesky, where that is safe.

Cholesky is many times faster than an SVD but cannot cut the spectrum at a given value. So it
first proves that no eigenvalue lies near the cut: each is either rounding noise or above `gap`.
"""

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Pointer,
    address,
    advance,
    broadcast,
    count_from,
    lane_sum,
    load,
    multiply_add,
    store,
    where,
)
from rsm_bench.kernels.tiles import empty_aligned, multiply, tile_at

_NOISE = 1e-12
_WIDTH = 2 * LANES


@kernel
def padded(n_rows: int, size: int) -> np.ndarray:
    """Zeros, with rows of at least `size` that hold a whole number of vector pairs."""
    return np.zeros((n_rows, (size + _WIDTH - 1) // _WIDTH * _WIDTH))


def with_padding(matrix: np.ndarray) -> np.ndarray:
    result = padded.py_func(*matrix.shape)
    result[:, : matrix.shape[1]] = matrix
    return result


@inlined
def dot(first: Pointer, second: Pointer, size: int) -> float:
    total = broadcast(0.0)
    for i in range(0, size, LANES):
        total = multiply_add(load(first, i), load(second, i), total)
    return lane_sum(total)


@inlined
def _add_multiple(target: Pointer, factor: float, source: Pointer, size: int) -> None:
    for i in range(0, size, LANES):
        store(target, i, multiply_add(load(source, i), factor, load(target, i)))


@kernel
def factorise(gram: np.ndarray, shift: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Pivoted Cholesky: G and its pivots, with G.T @ G = gram - shift * I on the pivots.

    It stops when no pivot is above `floor`, so len(G) eigenvalues are known to exceed `shift`.
    """
    size, stride = gram.shape
    factor, pivots = np.empty((size, stride)), np.empty(size, np.int64)
    diagonal, rows = np.empty(size), address(factor)
    for i in range(size):
        diagonal[i] = gram[i, i] - shift
    rank = 0
    while rank < size:
        pivot = 0
        for i in range(size):
            pivot = i if diagonal[i] > diagonal[pivot] else pivot
        if not diagonal[pivot] > floor:
            break
        root, new_row = np.sqrt(diagonal[pivot]), advance(rows, rank * stride)
        source = advance(address(gram), pivot * stride)
        for i in range(0, stride, _WIDTH):
            low, high = load(source, i), load(source, i + LANES)
            for earlier in range(0, rank * stride, stride):
                weight = -rows[earlier + pivot]
                low = multiply_add(load(rows, earlier + i), weight, low)
                high = multiply_add(load(rows, earlier + i + LANES), weight, high)
            store(new_row, i, low * (1 / root))
            store(new_row, i + LANES, high * (1 / root))
        for earlier in range(rank):
            new_row[pivots[earlier]] = 0.0
        new_row[pivot], pivots[rank], diagonal[pivot] = root, pivot, -np.inf
        for i in range(size):
            diagonal[i] -= new_row[i] * new_row[i]
        rank += 1
    return factor[:rank], pivots[:rank]


@kernel
def factorise_regular(gram: np.ndarray, shift: float) -> tuple[np.ndarray, np.ndarray]:
    """As `factorise`, but faster for want of pivoting. Both are empty unless the rank is full."""
    size, stride = gram.shape
    n_tiles, factor = (size + LANES - 1) // LANES, np.zeros((size, stride))
    # The factor again, in tiles: what earlier rows take from the next sixteen is one product.
    tiles = empty_aligned(n_tiles * size * LANES).reshape(n_tiles, size, LANES)
    for panel in range(n_tiles):
        first = panel * LANES
        stop = min(first + LANES, size)
        for tile in range(panel, n_tiles):
            target = advance(address(factor), first * stride + tile * LANES)
            multiply(
                tile_at(tiles, panel), (1, LANES), stop - first, tile_at(tiles, tile), first,
                target, stride, False,
            )  # fmt: skip
        for i in range(first, stop):
            row, source = address(factor[i]), address(gram[i])
            for j in range(first, n_tiles * LANES, LANES):
                values = load(source, j) - load(row, j)
                for earlier in range(first, i):
                    values = multiply_add(
                        load(address(factor[earlier]), j), -factor[earlier, i], values
                    )
                store(row, j, values)
            if not row[i] - shift > 0:
                return factor[:0], np.arange(0)
            root = np.sqrt(row[i] - shift)
            for j in range(first, n_tiles * LANES, LANES):
                values = where(count_from(j) > i, load(row, j) * (1 / root), 0.0)
                store(row, j, values)
                store(tile_at(tiles, j // LANES), i * LANES, values)
            row[i] = root
    return factor, np.arange(size)


@kernel
def _solve_in_lanes(factor: np.ndarray, pivots: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """`solve_factored`, with each side in a lane."""
    size, solutions = len(factor), np.zeros(sides.shape)
    memory = empty_aligned(size * LANES)
    unknowns = address(memory)
    for first in range(0, len(sides), LANES):
        memory[:], n_lanes = 0, min(LANES, len(sides) - first)
        for lane in range(n_lanes):
            for step in range(size):
                unknowns[step * LANES + lane] = sides[first + lane, pivots[step]]
        for step in range(size):
            column = advance(address(factor), pivots[step])
            a, b, c = load(unknowns, step * LANES), broadcast(0.0), broadcast(0.0)
            for other in range(step):
                a, b, c = (
                    b,
                    c,
                    multiply_add(
                        load(unknowns, other * LANES), -column[other * factor.shape[1]], a
                    ),
                )
            store(unknowns, step * LANES, (a + b + c) * (1 / factor[step, pivots[step]]))
        for step in range(size - 1, -1, -1):
            row, order = address(factor[step]), address(pivots)
            a, b, c = load(unknowns, step * LANES), broadcast(0.0), broadcast(0.0)
            for other in range(size - 1, step, -1):
                a, b, c = b, c, multiply_add(load(unknowns, other * LANES), -row[order[other]], a)
            store(unknowns, step * LANES, (a + b + c) * (1 / row[order[step]]))
        for lane in range(n_lanes):
            for step in range(size):
                solutions[first + lane, pivots[step]] = memory[step * LANES + lane]
    return solutions


@kernel
def solve_factored(factor: np.ndarray, pivots: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Solve (G.T @ G) x = b for each row b of `sides`, given a full-rank G."""
    size, stride = factor.shape
    if len(sides) > 4:
        return _solve_in_lanes(factor, pivots, sides)
    rest, solutions = sides.copy(), np.zeros(sides.shape)
    halfway = np.empty((len(sides), size))
    for step in range(size):
        row, pivot = advance(address(factor), step * stride), pivots[step]
        for side in range(len(sides)):
            halfway[side, step] = rest[side, pivot] / row[pivot]
            _add_multiple(advance(address(rest), side * stride), -halfway[side, step], row, size)
    for step in range(size - 1, -1, -1):
        row, pivot = advance(address(factor), step * stride), pivots[step]
        for side in range(len(sides)):
            known = dot(row, advance(address(solutions), side * stride), size)
            solutions[side, pivot] = (halfway[side, step] - known) / row[pivot]
    return solutions


@kernel
def times_transpose(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """first @ second.T, padded."""
    product, stride = padded(len(first), len(second)), first.shape[1]
    if len(first) * second.size > 2**16:
        dense = np.dot(first, second.T)
        for i in range(len(first)):
            for j in range(len(second)):
                product[i, j] = dense[i, j]
        return product
    for i in range(len(first)):
        for j in range(len(second)):
            row, other = advance(address(first), i * stride), advance(address(second), j * stride)
            product[i, j] = dot(row, other, stride)
    return product


@kernel
def apply_pseudo_inverse(
    gram: np.ndarray, sides: np.ndarray, times: int, gap: float, known_regular: bool
) -> tuple[np.ndarray, int]:
    """`sides` @ pinv(gram) ** times, and the rank; -1 if an eigenvalue may be near the cut."""
    if known_regular or len(factorise_regular(gram, gap)[1]):
        factor, pivots = factorise_regular(gram, 0.0)
        for _ in range(times):
            sides = solve_factored(factor, pivots, sides)
        return sides, len(gram)
    factor, pivots = factorise(gram, 0.0, _NOISE)
    rank = len(pivots)
    if rank == len(gram) > 0:
        return sides, -1
    # With gram = G.T @ G and H = G @ G.T, which is regular, pinv(gram) = G.T @ H^-2 @ G.
    inner = times_transpose(factor, factor)
    if len(factorise_regular(inner, gap)[1]) < rank:
        return sides, -1
    inner_factor, inner_pivots = factorise_regular(inner, 0.0)
    reduced = times_transpose(sides, factor)
    for _ in range(times + 1):
        reduced = solve_factored(inner_factor, inner_pivots, reduced)
    solutions = np.zeros(sides.shape)
    for step in range(rank):
        for side in range(len(sides)):
            target = advance(address(solutions), side * sides.shape[1])
            _add_multiple(target, reduced[side, step], address(factor[step]), len(gram))
    return solutions, rank


def pseudo_solve(gram: np.ndarray, sides: np.ndarray, times: int, gap: float) -> np.ndarray | None:
    """pinv(gram) ** times @ `sides`; None if an eigenvalue may be near the cut."""
    solved, rank = apply_pseudo_inverse(
        with_padding(gram), with_padding(sides.T), times, gap, False
    )
    return solved[:, : len(gram)].T if rank >= 0 else None
