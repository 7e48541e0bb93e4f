"""A k-d tree with sixteen children to a node, so that one vector tests all their boxes."""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Pointer,
    address,
    advance,
    gather,
    higher_of,
    largest,
    load,
    lower_of,
    smallest,
    store,
    where,
    zeros_for,
)
from rsm_bench.kernels.tiles import empty_aligned
from rsm_bench.learners.neighbours.candidates import TILE

_SAMPLE = 24


class BoxTree(NamedTuple):
    rows: np.ndarray  # training rows, leaf by leaf, each leaf padded to whole tiles
    points: np.ndarray  # their coordinates, as [tile, dimension, row]; padding is NaN
    children: np.ndarray  # [node, lane]: start and stop in `rows`, and the child node (0: a leaf)
    boxes: np.ndarray  # [node, dimension, lowest or highest, lane]
    depth: int


@inlined
def _widest(
    rough: np.ndarray, subspace: np.ndarray, rows: Pointer, size: int, step: int
) -> tuple[int, float]:
    """The column that varies most over every `step`-th row (-1 if none does), and a cut in it."""
    widest, widest_spread, cut = -1, 0.0, rough[0, 0]
    for column in subspace:
        values = advance(address(rough), column * rough.shape[1])
        origin = highest = lowest = values[rows[0]]
        total, squares, count = 0.0, 0.0, 0
        for i in range(0, size, step):
            value = values[rows[i]]
            highest, lowest, gap = (
                max(highest, value),
                min(lowest, value),
                np.float64(value - origin),
            )
            total, squares, count = total + gap, squares + gap * gap, count + 1
        spread = squares - total * total / count
        if spread > widest_spread:
            mean = rough.dtype.type(origin + total / count)
            widest, widest_spread = column, spread
            cut = mean if lowest <= mean < highest else lowest
    return widest, cut


@inlined
def _halve(
    rough: np.ndarray, subspace: np.ndarray, rows: Pointer, size: int, spare: Pointer
) -> int:
    """Split rows in two, keeping their order. Returns the size of the first part, 0 if all tie."""
    column, step = -1, max(1, size // _SAMPLE)
    while column < 0 and step:
        column, cut = _widest(rough, subspace, rows, size, step)
        step = int(step > 1)
    if column < 0:
        return 0
    values = advance(address(rough), column * rough.shape[1])
    n_left = 0
    for i in range(size):
        rows[n_left] = spare[i - n_left] = row = rows[i]
        n_left += values[row] <= cut
    for i in range(size - n_left):
        rows[n_left + i] = spare[i]
    return n_left


@inlined
def _all_equal(exact: np.ndarray, subspace: np.ndarray, rows: Pointer, size: int) -> bool:
    for i in range(size):
        for column in subspace:
            if exact[rows[i], column] != exact[rows[0], column]:
                return False
    return True


@kernel
def build_box_tree(exact: np.ndarray, rough: np.ndarray, subspace: np.ndarray, k: int) -> BoxTree:
    n_rows, d = len(exact), len(subspace)
    leaf = min(max(12 * d, 32), 128)  # boxes prune less in more dimensions
    rows, spare = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
    for row in range(n_rows):
        rows[row] = row
    # A node has sixteen children or more than a leaf of rows, which bounds their number.
    children = np.zeros((n_rows // 10 + 2, LANES, 3), np.int32)
    depths = np.zeros(len(children), np.int64)
    children[0, 0, 1] = n_rows
    node, n_nodes = 0, 1
    while node < n_nodes:
        parts, n_parts = children[node], 1
        tied = 0  # a bit for each part that cannot be split
        while n_parts < LANES:
            lane, size = -1, leaf
            for other in range(n_parts):
                if parts[other, 1] - parts[other, 0] > size and not tied >> other & 1:
                    lane, size = other, parts[other, 1] - parts[other, 0]
            if lane < 0:
                break
            part_rows = advance(address(rows), parts[lane, 0])
            n_left = _halve(rough, subspace, part_rows, size, address(spare))
            if n_left:
                parts[n_parts, 0], parts[n_parts, 1] = parts[lane, 0] + n_left, parts[lane, 1]
                parts[lane, 1] = parts[n_parts, 0]
                n_parts += 1
            else:
                tied |= 1 << lane
                if _all_equal(
                    exact, subspace, part_rows, size
                ):  # only the first k copies can be chosen
                    parts[lane, 1] = parts[lane, 0] + min(k, size)
        for lane in range(n_parts):
            if parts[lane, 1] - parts[lane, 0] > leaf and not tied >> lane & 1:
                children[n_nodes, 0, 0], children[n_nodes, 0, 1] = parts[lane, 0], parts[lane, 1]
                parts[lane, 2], depths[n_nodes] = n_nodes, depths[node] + 1
                n_nodes += 1
        node += 1
    spare[0] = 0  # keeps the array alive while its address is used

    return _with_boxes(rough, subspace, rows, children[:n_nodes].copy(), depths[n_nodes - 1])


@kernel
def _with_boxes(
    rough: np.ndarray, subspace: np.ndarray, rows: np.ndarray, children: np.ndarray, depth: int
) -> BoxTree:
    """Give each leaf whole tiles of its own, and each child the box around its rows."""
    d, n_nodes, n_places = len(subspace), len(children), 0
    placed = np.full(len(rows) + n_nodes * LANES * TILE, -1, np.int32)
    for child in children.reshape(-1, 3):
        start, stop, node = child
        if not node:
            for i in range(stop - start):
                placed[n_places + i] = rows[start + i]
            child[0] = n_places
            child[1] = n_places = n_places + (stop - start + TILE - 1) // TILE * TILE
    floats = empty_aligned((n_places + n_nodes * TILE) * d * rough.itemsize // 8).view(rough.dtype)
    points, boxes = floats[: n_places * d], floats[n_places * d :].reshape(n_nodes, d, 2, LANES)
    zeros = zeros_for(address(floats))
    for node in range(n_nodes - 1, -1, -1):
        for lane in range(LANES):
            start, stop, below = children[node, lane]
            for j in range(d):
                lowest, highest = zeros + np.inf, zeros - np.inf
                if below:
                    box = address(boxes[below, j])
                    lowest, highest = load(box, 0), load(box, LANES)
                for i in range(start, start if below else stop, LANES):
                    chosen, source = load(address(placed), i), address(rough[subspace[j]])
                    values = where(
                        chosen >= 0, gather(source, where(chosen >= 0, chosen, 0)), np.nan
                    )
                    store(address(points), (i // TILE * d + j) * TILE + i % TILE, values)
                    lowest, highest = lower_of(values, lowest), higher_of(values, highest)
                boxes[node, j, 0, lane], boxes[node, j, 1, lane] = (
                    smallest(lowest),
                    largest(highest),
                )
    return BoxTree(placed[:n_places], points, children, boxes, depth)
