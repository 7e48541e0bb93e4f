"""Matrix products on *tiles*: part of a table, shaped [tile, column, sixteen rows].

Members multiply thin matrices, which BLAS spends most of its time repacking. Here each entry of a
product is summed in one fixed order, so no result depends on its neighbours or on threads.
"""

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    address,
    advance,
    broadcast,
    lane_sum,
    load,
    multiply_add,
    store,
    whole_vectors,
)

_TILES_AT_ONCE, _COLUMNS_AT_ONCE = 16, 96  # for what is read again to stay in the cache


@kernel
def empty_aligned(size: int) -> np.ndarray:
    """Floats that begin a cache line, so that no vector straddles two."""
    memory = np.empty(size + 8)
    start = np.int64(-np.int64(memory.ctypes.data) % 64 // 8)
    return memory[start : start + size]


@kernel
def in_tiles(by_column: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Part of a transposed table. The last tile is padded with zeros."""
    n_tiles, d, n_full = whole_vectors(len(rows)) // LANES, len(columns), len(rows) // LANES
    tiles = empty_aligned(n_tiles * d * LANES).reshape(n_tiles, d, LANES)
    is_run, chosen = True, address(rows)
    for i in range(len(rows)):
        is_run &= rows[i] == rows[0] + i
    for first in range(0, n_tiles, _TILES_AT_ONCE):
        for j in range(d):
            source = advance(address(by_column), columns[j] * by_column.shape[1])
            for tile in range(first, min(first + _TILES_AT_ONCE, n_tiles)):
                target, row = advance(address(tiles), (tile * d + j) * LANES), tile * LANES
                if tile == n_full:
                    store(target, 0, 0.0)
                    for lane in range(len(rows) - row):
                        target[lane] = source[chosen[row + lane]]
                elif is_run:
                    store(target, 0, load(source, chosen[0] + row))
                else:
                    for lane in range(LANES):
                        target[lane] = source[chosen[row + lane]]
    return tiles


@kernel
def squared_norms(tiles: np.ndarray) -> np.ndarray:
    """Of each row."""
    norms = empty_aligned(len(tiles) * LANES)
    for tile in range(len(tiles)):
        total = broadcast(0.0)
        for j in range(tiles.shape[1]):
            values = load(address(tiles), (tile * tiles.shape[1] + j) * LANES)
            total = multiply_add(values, values, total)
        store(address(norms), tile * LANES, total)
    return norms


@inlined
def tile_at(tiles: np.ndarray, tile: int) -> Pointer:
    return advance(address(tiles), tile * tiles.shape[1] * LANES)


@inlined
def _put(target: Pointer, place: int, values: Lanes, adds: bool) -> None:
    store(target, place, values + load(target, place) if adds else values)


@inlined
def multiply(
    left: Pointer,
    steps: tuple[int, int],
    n_left: int,
    tile: Pointer,
    d: int,
    target: Pointer,
    target_step: int,
    adds: bool,
) -> None:
    """Row i of `target` gets, or `adds`, the sum over j of left[i, j] * tile[j].

    `steps` are those from one i, and from one j, to the next.
    """
    i, (i_step, j_step) = 0, steps
    while i + 1 < n_left:
        last = min(n_left - 1 - i, 3)  # where fewer than four are left, one is computed twice
        first_row = advance(left, i * i_step)
        third, fourth = min(last, 2) * i_step, last * i_step
        a = b = c = e = broadcast(0.0)
        for j in range(d):
            values, factors = load(tile, j * LANES), advance(first_row, j * j_step)
            a, b = multiply_add(values, factors[0], a), multiply_add(values, factors[i_step], b)
            c, e = multiply_add(values, factors[third], c), multiply_add(values, factors[fourth], e)
        _put(target, i * target_step, a, adds)
        _put(target, (i + 1) * target_step, b, adds)
        if last > 1:
            _put(target, (i + 2) * target_step, c, adds)
        if last > 2:
            _put(target, (i + 3) * target_step, e, adds)
        i += 4
    if i < n_left:
        factors = advance(left, i * i_step)
        a = b = c = broadcast(0.0)  # three sums in turn, so that none waits for its last addition
        for j in range(d):
            a, b, c = b, c, multiply_add(load(tile, j * LANES), factors[j * j_step], a)
        _put(target, i * target_step, a + b + c, adds)


@inlined
def add_inner_products(
    left: Pointer,
    left_step: int,
    n_left: int,
    tiles: Pointer,
    n_tiles: int,
    d: int,
    target: Pointer,
) -> None:
    """Add to target[i, j] the inner product of row i of `left` with column j of the tiles."""
    for j in range(0, d, 4):
        last = min(d - 1 - j, 3)
        second, third, fourth = min(last, 1) * LANES, min(last, 2) * LANES, last * LANES
        for i in range(0, n_left, 2):
            upper, lower = advance(left, i * left_step), advance(left, (i + 1) * left_step)
            a = b = c = e = f = g = h = k = broadcast(0.0)
            for tile in range(n_tiles):
                columns, x = advance(tiles, (tile * d + j) * LANES), load(upper, tile * LANES)
                p, q = load(columns, 0), load(columns, second)
                r, s = load(columns, third), load(columns, fourth)
                a, b = multiply_add(p, x, a), multiply_add(q, x, b)
                c, e = multiply_add(r, x, c), multiply_add(s, x, e)
                if i + 1 < n_left:
                    y = load(lower, tile * LANES)
                    f, g = multiply_add(p, y, f), multiply_add(q, y, g)
                    h, k = multiply_add(r, y, h), multiply_add(s, y, k)
            _add_sums(advance(target, i * d + j), last, a, b, c, e)
            if i + 1 < n_left:
                _add_sums(advance(target, (i + 1) * d + j), last, f, g, h, k)


@inlined
def _add_sums(target: Pointer, last: int, a: Lanes, b: Lanes, c: Lanes, e: Lanes) -> None:
    target[0] += lane_sum(a)
    if last > 0:
        target[1] += lane_sum(b)
    if last > 1:
        target[2] += lane_sum(c)
    if last > 2:
        target[3] += lane_sum(e)


@kernel
def row_products(by_column: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The inner product of each pair of `rows`, over `columns`. Each row is padded with zeros."""
    n, width = len(rows), whole_vectors(len(rows))
    products = empty_aligned(n * width).reshape(n, width)
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        tiles = in_tiles(by_column, columns[start : start + _COLUMNS_AT_ONCE], rows)
        for upper in range(len(tiles)):
            for lower in range(upper + 1):
                multiply(
                    tile_at(tiles, upper), (1, LANES), min(LANES, n - upper * LANES),
                    tile_at(tiles, lower), tiles.shape[1],
                    advance(address(products), (upper * width + lower) * LANES), width, start > 0,
                )  # fmt: skip
    entries = address(products)
    for first in range(LANES, width, LANES):
        for i in range(first):
            store(entries, i * width + first, 0.0)
            for j in range(first, min(first + LANES, n)):
                entries[i * width + j] = entries[j * width + i]
    return products


def products_of(by_column: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """by_column[columns].T @ by_column[columns], without the copy."""
    by_column = np.require(by_column, np.float64, ["C", "W"])
    n_columns, n_rows = by_column.shape
    columns = np.arange(n_columns) if columns is None else columns
    return np.ascontiguousarray(row_products(by_column, columns, np.arange(n_rows))[:, :n_rows])


def inner_products(by_column: np.ndarray, columns: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """by_column[columns, : len(vectors)] @ vectors, without the copy."""
    padded = np.zeros((vectors.shape[1], -(-len(vectors) // LANES) * LANES))
    padded[:, : len(vectors)] = vectors.T
    return _inner_products(by_column, columns, np.arange(len(vectors)), padded)


@kernel
def _inner_products(
    by_column: np.ndarray, columns: np.ndarray, rows: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    n_vectors, width = vectors.shape
    products = np.empty((len(columns), n_vectors))
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        tiles = in_tiles(by_column, columns[start : start + _COLUMNS_AT_ONCE], rows)
        part = np.zeros((n_vectors, tiles.shape[1]))
        add_inner_products(
            address(vectors),
            width,
            n_vectors,
            address(tiles),
            len(tiles),
            tiles.shape[1],
            address(part),
        )
        for j in range(tiles.shape[1]):
            for i in range(n_vectors):
                products[start + j, i] = part[i, j]
    return products


@kernel
def block_of(matrix: np.ndarray, places: np.ndarray) -> np.ndarray:
    """These rows and columns of a square matrix."""
    block, chosen = np.empty((len(places), len(places))), address(places)
    for i in range(len(places)):
        source, target = address(matrix[places[i]]), address(block[i])
        for j in range(len(places)):
            target[j] = source[chosen[j]]
    return block
