"""Find candidate neighbours by measuring every row, for up to four members at once.

Members share many columns. The columns are sorted into *segments* by which members have them, and
each segment's part of a distance is computed once and added to those members.
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    address,
    advance,
    aligned,
    load,
    lower_of,
    lowest_bit,
    set_lanes,
    store,
    zeros_for,
)
from rsm_bench.learners.base import Members
from rsm_bench.learners.neighbours.candidates import (
    L1,
    TILE,
    Found,
    Points,
    add_gap,
    copy_query,
    decide,
    keep_within,
    kth_smallest,
    reach_of,
    room_for,
)

TOGETHER = 4


class _Segments(NamedTuple):
    columns: np.ndarray
    bounds: np.ndarray
    owners: np.ndarray  # a bit for each member


def _segments(subspaces: list[np.ndarray]) -> _Segments:
    if len(subspaces) == 1:
        return _Segments(subspaces[0], np.array([0, len(subspaces[0])]), np.ones(1, np.int64))
    width = max(subspace.max() for subspace in subspaces) + 1
    counts = np.array([np.bincount(subspace, minlength=width) for subspace in subspaces])
    # A column's second draw is a column of its own.
    is_held = counts > np.arange(counts.max())[:, None, None]
    owners = ((1 << np.arange(len(subspaces))) @ is_held).ravel()
    order = np.argsort(owners)[np.count_nonzero(owners == 0) :]
    patterns, starts = np.unique(owners[order], return_index=True)
    return _Segments(order % width, np.append(starts, len(order)), patterns)


def scan(
    train: Points,
    queries: Points,
    subspaces: list[np.ndarray],
    k: int,
    with_distances: bool,
    l1: L1,
) -> list[Found]:
    members, n_queries = Members.of(subspaces), len(queries.exact)
    found = room_for(len(members) * n_queries, k, with_distances)
    _scan(train, queries, _segments(subspaces), members.columns, members.bounds, found, l1)
    starts = range(0, len(members) * n_queries, n_queries)
    return [Found(*(part[start : start + n_queries] for part in found)) for start in starts]


@inlined
def _measure_tile(
    tile: Pointer,
    points: Pointer,
    segments: _Segments,
    target: Pointer,
    stride: int,
    step: int,
    l1: L1,
) -> None:
    """Distances from four queries to 32 rows. Members' results lie `step` apart."""
    d, written = len(segments.columns), 0
    bounds, owners = address(segments.bounds), address(segments.owners)
    for segment in range(len(segments.owners)):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = zeros_for(tile)
        for j in range(bounds[segment], bounds[segment + 1]):
            low, high = load(tile, j * TILE), load(tile, j * TILE + LANES)
            x = points[j]
            a0, a1 = add_gap(low - x, a0, l1), add_gap(high - x, a1, l1)
            x = points[d + j]
            b0, b1 = add_gap(low - x, b0, l1), add_gap(high - x, b1, l1)
            x = points[2 * d + j]
            c0, c1 = add_gap(low - x, c0, l1), add_gap(high - x, c1, l1)
            x = points[3 * d + j]
            d0, d1 = add_gap(low - x, d0, l1), add_gap(high - x, d1, l1)
        waiting = owners[segment]
        while waiting:
            member = lowest_bit(waiting)
            sums, is_started = advance(target, member * step), written >> member & 1
            _put(sums, a0, a1, is_started)
            _put(advance(sums, stride), b0, b1, is_started)
            _put(advance(sums, 2 * stride), c0, c1, is_started)
            _put(advance(sums, 3 * stride), d0, d1, is_started)
            waiting &= waiting - 1
        written |= owners[segment]


@inlined
def _put(target: Pointer, low: Lanes, high: Lanes, is_started: int) -> None:
    if is_started:
        low, high = low + load(target, 0), high + load(target, LANES)
    store(target, 0, low)
    store(target, LANES, high)


@inlined
def _shortlist(
    distances: Pointer,
    size: int,
    k: int,
    length: float,
    d: int,
    minima: Pointer,
    rows: Pointer,
    rough: np.ndarray,
    l1: L1,
) -> int:
    """Put one query's candidates in `rows`, and return their number. Overwrites `distances`."""
    # The k-th smallest of some groups' minima is a close upper bound on the k-th distance.
    n_groups = min(size, TILE * (1 + k // 12))
    for group in range(0, n_groups, TILE):
        low = high = zeros_for(distances) + np.inf
        for row in range(group, size, n_groups):
            low = lower_of(load(distances, row), low)
            high = lower_of(load(distances, row + LANES), high)
        store(minima, group, low)
        store(minima, group + LANES, high)
    reach, n_found = reach_of(kth_smallest(minima, n_groups, k), length, d, rough, l1), 0
    for row in range(0, size, TILE):
        near = set_lanes(load(distances, row) <= reach)
        near |= set_lanes(load(distances, row + LANES) <= reach) << LANES
        while near:
            rows[n_found] = row + lowest_bit(near)
            distances[n_found] = distances[row + lowest_bit(near)]
            n_found += 1
            near &= near - 1
    if k < n_found <= 4 * k + TILE:
        reach = reach_of(kth_smallest(distances, n_found, k), length, d, rough, l1)
        return keep_within(reach, rows, distances, n_found)
    return n_found


@kernel
def _scan(
    train: Points,
    queries: Points,
    segments: _Segments,
    subspaces: np.ndarray,
    bounds: np.ndarray,
    found: Found,
    l1: L1,
) -> None:
    d, size, k = len(segments.columns), train.rough.shape[1], found.neighbours.shape[1]
    n_members, n_queries = len(bounds) - 1, len(queries.exact)
    block = max(4, min(32, 2**17 // (size * n_members) // 4 * 4))  # queries that fit the cache
    stride = size + LANES  # off a power of two, at which rows would compete for cache lines
    floats = np.zeros(
        (size + block) * d + (n_members * block + 1) * stride + LANES, train.rough.dtype
    )
    doubles, rows = np.empty(k + block), np.empty(size, np.int32)
    tiles, columns, candidates = aligned(address(floats)), address(segments.columns), address(rows)
    distances = advance(tiles, size * d)
    minima = advance(distances, n_members * block * stride)
    points, spare = advance(minima, stride), address(doubles)
    lengths = advance(spare, k)
    for j in range(d):
        column = advance(address(train.rough), columns[j] * size)
        for row in range(0, size, TILE):
            store(tiles, row * d + j * TILE, load(column, row))
            store(tiles, row * d + j * TILE + LANES, load(column, row + LANES))

    for first in range(0, n_queries, block):
        count = min(block, n_queries - first)
        for i in range(count):
            lengths[i] = copy_query(queries, first + i, columns, d, advance(points, i * d), l1)
        for row in range(0, size, TILE):
            for i in range(0, count, 4):
                tile, target = advance(tiles, row * d), advance(distances, i * stride + row)
                _measure_tile(
                    tile, advance(points, i * d), segments, target, stride, block * stride, l1
                )
        for member in range(n_members):
            subspace = advance(address(subspaces), bounds[member])
            width = bounds[member + 1] - bounds[member]
            for i in range(count):
                measured = advance(distances, (member * block + i) * stride)
                n_found = _shortlist(
                    measured, size, k, lengths[i], d, minima, candidates, train.rough, l1
                )
                slot = member * n_queries + first + i
                decide(
                    train, queries, first + i, subspace, width, candidates, n_found, spare, found,
                    slot, l1,
                )  # fmt: skip
    # Keeps the arrays alive while their addresses are used.
    floats[0], rows[0], doubles[0] = 0, 0, 0
