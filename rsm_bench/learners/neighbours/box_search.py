"""Find candidate neighbours in a tree of boxes."""

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    address,
    advance,
    aligned,
    count_from,
    higher_of,
    load,
    lower_of,
    lowest_bit,
    set_lanes,
    smallest,
    store,
    where,
    zeros_for,
)
from rsm_bench.learners.neighbours.box_tree import BoxTree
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
)

_PROBES = 16


@inlined
def _box_distances(box: Pointer, point: Pointer, d: int, l1: L1) -> Lanes:
    total = zero = zeros_for(box)
    for j in range(d):
        under, over = load(box, j * TILE) - point[j], point[j] - load(box, j * TILE + LANES)
        total = add_gap(higher_of(higher_of(under, over), zero), total, l1)
    return total


@kernel
def descend(
    tree: BoxTree,
    train: Points,
    queries: Points,
    subspace: np.ndarray,
    found: Found,
    budget: int,
    l1: L1,
) -> bool:
    """Search the tree, nearest box first. Gives up if the first queries exceed `budget` rows."""
    d, stride, (n_queries, k) = len(subspace), len(tree.rows), found.neighbours.shape
    floats = np.empty(d + stride + LANES * (tree.depth + 4), train.rough.dtype)
    integers, doubles = np.empty(stride + tree.depth + 1, np.int32), np.empty(k)
    bounds = aligned(address(floats))  # for each node on the path; NaN once visited
    point, candidates = advance(bounds, LANES * (tree.depth + 1)), address(integers)
    distances, path, columns = advance(point, d), advance(candidates, stride), address(subspace)
    boxes, children, rows = address(tree.boxes), address(tree.children), address(tree.rows)
    n_seen, infinities = 0, zeros_for(bounds) + np.inf
    for query in range(n_queries):
        if query == _PROBES and n_seen > _PROBES * budget:
            return False
        length = copy_query(queries, query, columns, d, point, l1)
        reach, n_candidates, level, path[0] = np.inf, 0, 0, 0
        enough = k  # candidates, for it to be worth narrowing the reach
        store(bounds, 0, _box_distances(boxes, point, d, l1))
        while level >= 0:
            box_bounds = load(bounds, level * LANES)
            if not set_lanes(box_bounds <= reach):
                level -= 1
                continue
            lane = lowest_bit(set_lanes(box_bounds == smallest(lower_of(box_bounds, infinities))))
            store(bounds, level * LANES, where(count_from(0) == lane, np.nan, box_bounds))
            child = advance(children, 3 * (path[level] * LANES + lane))
            start, stop, node = child[0], child[1], child[2]
            if node:
                level += 1
                path[level] = node
                box = advance(boxes, node * d * TILE)
                store(bounds, level * LANES, _box_distances(box, point, d, l1))
                n_seen += 2 * TILE
                continue
            n_seen += stop - start + TILE
            for row in range(start, stop, TILE):
                tile = advance(address(tree.points), row * d)
                low = high = zeros_for(tile)
                for j in range(d):
                    low = add_gap(load(tile, j * TILE) - point[j], low, l1)
                    high = add_gap(load(tile, j * TILE + LANES) - point[j], high, l1)
                if k == 1 and set_lanes(low <= reach) | set_lanes(high <= reach):
                    nearest = smallest(lower_of(low, lower_of(high, infinities)))
                    reach = min(reach, reach_of(nearest, length, d, train.rough, l1))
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
                if k > 1 and enough <= n_candidates <= 4 * k + 4 * TILE:
                    reach = reach_of(
                        kth_smallest(distances, n_candidates, k), length, d, train.rough, l1
                    )
                    n_candidates = keep_within(reach, candidates, distances, n_candidates)
                    enough = k + k // 2 * (k > LANES)
        if LANES < k < n_candidates <= 4 * k + 4 * TILE:
            reach = reach_of(kth_smallest(distances, n_candidates, k), length, d, train.rough, l1)
        n_candidates = keep_within(reach, candidates, distances, n_candidates)
        spare = address(doubles)
        decide(train, queries, query, columns, d, candidates, n_candidates, spare, found, query, l1)
    floats[0], integers[0], doubles[0] = 0, 0, 0  # keeps them alive while their addresses are used
    return True
