"""Exact nearest neighbours in a subspace.

Distances are first computed in float32, for speed. Every row that could be among the k nearest,
given the worst rounding error, is then a *candidate*, and float64 decides between candidates.
Candidates come from a scan of all rows or, where it prunes well, from a 16-way tree of boxes.
Equal distances go to the lower row number, so the way taken never changes the answer.
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.learners.box_tree import BoxTree, build_box_tree
from rsm_bench.learners.compiling import inlined, kernel
from rsm_bench.learners.simd import (
    LANES,
    Lanes,
    Pointer,
    address,
    advance,
    aligned,
    broadcast,
    count_from,
    higher_of,
    largest,
    load,
    lower_of,
    lowest_bit,
    multiply_add,
    set_lanes,
    smallest,
    store,
    where,
    zeros_for,
)

_TILE = 2 * LANES
_ROUNDING = float(np.finfo(np.float32).eps)
_INFINITY, _NAN, _ZERO = np.float32(np.inf), np.float32(np.nan), np.float32(0)
_PROBES = 16


class Points(NamedTuple):
    exact: np.ndarray  # float64, one row per point
    rough: np.ndarray  # float32, centred and scaled, one NaN-padded row per column


class Found(NamedTuple):
    """Each query's neighbours. Without `distances` (no rows) their order is arbitrary."""

    neighbours: np.ndarray
    distances: np.ndarray  # squared


@inlined
def _kth_smallest(values: Pointer, size: int, k: int) -> np.float32:
    """By counting, for each value, those below it: quadratic, but with nothing to mispredict."""
    if size < k:
        return _INFINITY
    result = broadcast(_INFINITY if k == 1 else _ZERO)
    for block in range(0, size, LANES):
        own, inside = load(values, block), count_from(block) < size
        if k == 1:
            result = where(inside, lower_of(own, result), result)
            continue
        n_below = broadcast(np.int32(0))
        for i in range(size):
            n_below = where(own > values[i], n_below + 1, n_below)
        result = where(inside & (n_below < k), higher_of(own, result), result)
    return smallest(result) if k == 1 else largest(result)


@inlined
def _reach(kth: np.float32, length: float, d: int) -> np.float32:
    """The largest float32 squared distance that a true neighbour can show.

    `kth` is at least the k-th smallest seen, and `length` is the query's norm.
    """
    distance = (np.sqrt(np.float64(kth)) + 2 * _ROUNDING * length) * (1 + (d + 8) * _ROUNDING)
    return np.float32(distance * distance + 1e-30)


@inlined
def _copy_query(queries: Points, query: int, columns: Pointer, d: int, target: Pointer) -> float:
    """Gather a query's float32 coordinates, and return their norm."""
    source, stride = advance(address(queries.rough), query), queries.rough.shape[1]
    total = 0.0
    for j in range(d):
        target[j] = source[columns[j] * stride]
        total += np.float64(target[j]) ** 2
    return np.sqrt(total)


@inlined
def _decide(
    train: Points,
    queries: Points,
    query: int,
    columns: Pointer,
    d: int,
    candidates: Pointer,
    n_candidates: int,
    spare: Pointer,
    found: Found,
) -> None:
    k, width = found.neighbours.shape[1], train.exact.shape[1]
    rows = advance(address(found.neighbours), query * k)
    if n_candidates == k and not len(found.distances):
        for i in range(k):
            rows[i] = candidates[i]
        return
    distances = advance(address(found.distances), query * k) if len(found.distances) else spare
    point = advance(address(queries.exact), query * width)
    for i in range(n_candidates):
        row = candidates[i]
        other = advance(address(train.exact), row * width)
        first = second = third = 0.0  # three sums in turn, so that none waits for the last addition
        for j in range(d):
            first, second, third = (
                second,
                third,
                first + (point[columns[j]] - other[columns[j]]) ** 2,
            )
        distance = first + second + third
        place = min(i, k)
        while place and (distance, row) < (distances[place - 1], rows[place - 1]):
            if place < k:
                distances[place], rows[place] = distances[place - 1], rows[place - 1]
            place -= 1
        if place < k:
            distances[place], rows[place] = distance, row


@inlined
def _add_square(gap: Lanes, total: Lanes) -> Lanes:
    return multiply_add(gap, gap, total)


@inlined
def _tile_distances(tile: Pointer, points: Pointer, d: int, target: Pointer, stride: int) -> None:
    """Squared distances from four queries to a tile of 32 rows, all held in registers."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = zeros_for(tile)
    for j in range(d):
        low, high = load(tile, j * _TILE), load(tile, j * _TILE + LANES)
        x = points[j]
        a0, a1 = _add_square(low - x, a0), _add_square(high - x, a1)
        x = points[d + j]
        b0, b1 = _add_square(low - x, b0), _add_square(high - x, b1)
        x = points[2 * d + j]
        c0, c1 = _add_square(low - x, c0), _add_square(high - x, c1)
        x = points[3 * d + j]
        d0, d1 = _add_square(low - x, d0), _add_square(high - x, d1)
    for low, high in (a0, a1), (b0, b1), (c0, c1), (d0, d1):
        store(target, 0, low)
        store(target, LANES, high)
        target = advance(target, stride)


@kernel
def _scan(train: Points, queries: Points, subspace: np.ndarray, found: Found) -> None:
    d, stride, (n_queries, k) = len(subspace), train.rough.shape[1], found.neighbours.shape
    block = max(4, min(32, 2**17 // stride // 4 * 4))  # queries whose distances stay in the cache
    n_groups = min(stride, _TILE * (1 + k // 12))
    floats = np.zeros((stride + block) * d + block * stride + n_groups + LANES, np.float32)
    doubles, rows = np.empty(block + k), np.empty(stride, np.int32)
    tiles, columns, candidates = aligned(address(floats)), address(subspace), address(rows)
    distances = advance(tiles, stride * d)
    group_minima = advance(distances, block * stride)
    points = advance(group_minima, n_groups)
    for j in range(d):
        column = advance(address(train.rough), columns[j] * stride)
        for row in range(0, stride, _TILE):
            store(tiles, row * d + j * _TILE, load(column, row))
            store(tiles, row * d + j * _TILE + LANES, load(column, row + LANES))

    for first in range(0, n_queries, block):
        size = min(block, n_queries - first)
        for i in range(size):
            doubles[k + i] = _copy_query(queries, first + i, columns, d, advance(points, i * d))
        for row in range(0, stride, _TILE):
            for i in range(0, size, 4):
                target = advance(distances, i * stride + row)
                _tile_distances(advance(tiles, row * d), advance(points, i * d), d, target, stride)
        for i in range(size):
            own = advance(distances, i * stride)
            # The k-th smallest of the groups' minima is a close upper bound on the k-th distance.
            for group in range(0, n_groups, _TILE):
                low = high = broadcast(_INFINITY)
                for row in range(group, stride, n_groups):
                    low = lower_of(load(own, row), low)
                    high = lower_of(load(own, row + LANES), high)
                store(group_minima, group, low)
                store(group_minima, group + LANES, high)
            reach = _reach(_kth_smallest(group_minima, n_groups, k), doubles[k + i], d)
            n_candidates = 0
            for row in range(0, stride, _TILE):
                near = set_lanes(load(own, row) <= reach)
                near |= set_lanes(load(own, row + LANES) <= reach) << LANES
                while near:
                    candidates[n_candidates] = row + lowest_bit(near)
                    own[n_candidates] = own[row + lowest_bit(near)]
                    n_candidates += 1
                    near &= near - 1
            if k < n_candidates <= 4 * k + _TILE:
                reach = _reach(_kth_smallest(own, n_candidates, k), doubles[k + i], d)
                n_candidates = _keep_within(reach, candidates, own, n_candidates)
            spare = address(doubles)
            _decide(train, queries, first + i, columns, d, candidates, n_candidates, spare, found)
    floats[0], rows[0], doubles[0] = (
        0,
        0,
        0,
    )  # keeps the arrays alive while their addresses are used


@inlined
def _keep_within(reach: np.float32, candidates: Pointer, distances: Pointer, size: int) -> int:
    n_kept = 0
    for i in range(size):
        distance = distances[i]
        candidates[n_kept], distances[n_kept] = candidates[i], distance
        n_kept += distance <= reach
    return n_kept


@inlined
def _box_distances(box: Pointer, point: Pointer, d: int) -> Lanes:
    total = zero = zeros_for(box)
    for j in range(d):
        under, over = load(box, j * _TILE) - point[j], point[j] - load(box, j * _TILE + LANES)
        total = _add_square(higher_of(higher_of(under, over), zero), total)
    return total


@kernel
def _descend(
    tree: BoxTree, train: Points, queries: Points, subspace: np.ndarray, found: Found, budget: int
) -> bool:
    """Search the tree, nearest box first. Gives up if the first queries exceed `budget` rows."""
    d, stride, (n_queries, k) = len(subspace), tree.points.shape[1], found.neighbours.shape
    floats = np.empty(d + stride + LANES * (tree.depth + 3), np.float32)
    integers, doubles = np.empty(stride + tree.depth + 1, np.int32), np.empty(k)
    point, candidates, columns = address(floats), address(integers), address(subspace)
    distances, path = advance(point, d), advance(candidates, stride)
    bounds = advance(distances, stride + 2 * LANES)  # for each node on the path; NaN once visited
    boxes, children, rows = address(tree.boxes), address(tree.children), address(tree.rows)
    n_seen = 0
    for query in range(n_queries):
        if query == _PROBES and n_seen > _PROBES * budget:
            return False
        length = _copy_query(queries, query, columns, d, point)
        reach, n_candidates, level, path[0] = _INFINITY, 0, 0, 0
        store(bounds, 0, _box_distances(boxes, point, d))
        while level >= 0:
            own = load(bounds, level * LANES)
            if not set_lanes(own <= reach):
                level -= 1
                continue
            lane = lowest_bit(set_lanes(own == smallest(lower_of(own, broadcast(_INFINITY)))))
            store(bounds, level * LANES, where(count_from(0) == lane, _NAN, own))
            child = advance(children, 3 * (path[level] * LANES + lane))
            start, stop, node = child[0], child[1], child[2]
            if node:
                level += 1
                path[level] = node
                box = advance(boxes, node * d * _TILE)
                store(bounds, level * LANES, _box_distances(box, point, d))
                n_seen += 2 * _TILE
                continue
            n_seen += stop - start + _TILE
            for row in range(start, stop, _TILE):
                tile = advance(address(tree.points), row)
                low = high = zeros_for(tile)
                for j in range(d):
                    low = _add_square(load(tile, j * stride) - point[j], low)
                    high = _add_square(load(tile, j * stride + LANES) - point[j], high)
                low = where(count_from(row) < stop, low, _NAN)
                high = where(count_from(row + LANES) < stop, high, _NAN)
                if k == 1 and set_lanes(low <= reach) | set_lanes(high <= reach):
                    nearest = smallest(lower_of(low, lower_of(high, broadcast(_INFINITY))))
                    reach = min(reach, _reach(nearest, length, d))
                near = set_lanes(low <= reach) | set_lanes(high <= reach) << LANES
                if not near:
                    continue
                fresh = advance(distances, n_candidates)
                store(fresh, 0, low)
                store(fresh, LANES, high)
                while near:
                    candidates[n_candidates] = rows[row + lowest_bit(near)]
                    distances[n_candidates] = fresh[lowest_bit(near)]
                    n_candidates += 1
                    near &= near - 1
                if 1 < k <= n_candidates <= 4 * k + 4 * _TILE:
                    reach = _reach(_kth_smallest(distances, n_candidates, k), length, d)
                    n_candidates = _keep_within(reach, candidates, distances, n_candidates)
        n_candidates = _keep_within(reach, candidates, distances, n_candidates)
        spare = address(doubles)
        _decide(train, queries, query, columns, d, candidates, n_candidates, spare, found)
    floats[0], integers[0], doubles[0] = 0, 0, 0  # as in `_scan`
    return True


def search_floats(
    train: Points,
    queries: Points,
    subspace: np.ndarray,
    k: int,
    with_distances: bool,
    tree: BoxTree | None = None,
) -> Found:
    n_rows, n_queries, d = len(train.exact), len(queries.exact), len(subspace)
    found = Found(np.empty((n_queries, k), np.int32), np.empty((n_queries * with_distances, k)))
    # A tree must repay its building, and prunes nothing in many dimensions.
    if tree is None and n_queries >= 64 + 8 * d and n_rows >= 64 * d + 32 * k and d <= 48:
        tree = build_box_tree(train.exact, train.rough, subspace, k)
    if tree is None or not _descend(tree, train, queries, subspace, found, n_rows // 3):
        _scan(train, queries, subspace, found)
    return found
