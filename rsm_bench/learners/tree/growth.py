"""Grow one CART: which node to search next, when to stop, and what the leaves hold."""

from typing import Any, NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, lean_kernel
from rsm_bench.kernels.simd import (
    LANES,
    Pointer,
    address,
    advance,
    aligned_zeros,
    bit_count,
    count_from,
    load,
    set_lanes,
)
from rsm_bench.learners.tree.bundles import Bundles
from rsm_bench.learners.tree.search import (
    Columns,
    Lists,
    Progress,
    Rules,
    search_best,
    search_random,
)
from rsm_bench.learners.tree.sparse_search import Histogram, hold, release, search_histogram
from rsm_bench.learners.tree.splits import (
    ENTROPY,
    SQUARED_ERROR,
    Channels,
    Node,
    Scratch,
    histogram_size,
)

# The right child follows the left. A leaf is its own left child behind an infinite threshold,
# so rows can be walked in lockstep; its value is `n_entries` entries from `entry`.
# In the place of a gain, a regression's leaf holds the variance of its targets.
NODE = np.dtype([("column", "i4"), ("left", "i4"), ("threshold", "f8"), ("gain", "f8"),
                 ("entry", "i4"), ("n_entries", "i4")])  # fmt: skip
# Each of a leaf's entries repeats the leaf's number of rows and their weight.
ENTRY = np.dtype([("output", "i4"), ("n_rows", "i4"), ("value", "f8"), ("weight", "f8")])
# A node's rows are `rows[start:stop]`, and only its first `n_varying` columns can still vary.
_EXTENT = np.dtype(
    [(name, "i4") for name in ("start", "middle", "stop", "depth", "n_varying", "is_pure")]
)
_EPSILON = np.finfo(np.float64).eps
_SCORE_NOISE = 1e-13


class Workspace(NamedTuple):
    """Memory that one thread reuses from tree to tree."""

    nodes: np.ndarray
    extents: np.ndarray
    entries: np.ndarray
    rows: np.ndarray  # five lists: the rows, two of keys, nodes to search and nodes to split
    spans: np.ndarray
    totals: np.ndarray
    mass: np.ndarray
    histogram: np.ndarray
    carry: np.ndarray
    bitmap: np.ndarray
    level: np.ndarray

    @classmethod
    def for_size(cls, n_rows: int, n_outputs: int, mass: Any) -> "Workspace":
        n_channels, room = n_outputs + 2, n_rows + 4 * LANES
        return cls(
            nodes=np.empty(2 * n_rows, NODE),
            extents=np.empty(2 * n_rows, _EXTENT),
            entries=np.empty(n_rows, ENTRY),
            rows=aligned_zeros(5, room, np.int32),
            spans=np.empty((3, n_channels), np.int64),
            totals=np.empty(n_channels),
            mass=np.ones(3 * n_rows, mass),
            histogram=aligned_zeros(1, histogram_size(n_rows, n_channels), mass)[0],
            carry=np.empty(n_channels, mass),
            bitmap=np.zeros((2, room), np.int64),
            level=aligned_zeros(1, room, np.float64)[0],
        )


@inlined
def _class_channels(
    rows: Pointer, size: int, data: Columns, weights: Pointer, is_unit: bool, channels: Channels
) -> tuple[int, float]:
    """One channel for each class in the node. Returns their number and the node's weight.

    With unit weights, `channels.mass` keeps the ones that it starts with.
    """
    n_classes, weight, first = 0, 0.0, 0
    while first < size:
        stop, last, n_alike = (
            address(data.class_stops)[address(data.classes)[rows[first]]],
            first,
            LANES,
        )
        while n_alike == LANES:
            n_alike = bit_count(set_lanes((load(rows, last) < stop) & (count_from(last) < size)))
            last += n_alike
        total = np.float64(last - first)
        if not is_unit:
            mass = channels.mass[0] * 0
            for i in range(first, last):
                channels.mass[i] = weights[rows[i]]
                mass += weights[rows[i]]
            total = np.float64(mass)
        channels.first[n_classes], channels.last[n_classes] = first, last
        channels.offset[n_classes], channels.total[n_classes] = 0, total
        n_classes, weight, first = n_classes + 1, weight + total, last
    return n_classes, weight


@inlined
def _target_channel(
    rows: Pointer, size: int, targets: Pointer, weights: Pointer, channels: Channels, n_rows: int
) -> tuple[float, float]:
    """Weighted, centred targets. Returns the node's weight and squared error."""
    weight, mean, total, error = 0.0, 0.0, 0.0, 0.0
    origin = targets[rows[0]]
    for i in range(size):
        weight += weights[rows[i]]
        mean += weights[rows[i]] * (targets[rows[i]] - origin)
    mean = origin + mean / weight
    for i in range(size):
        residual = targets[rows[i]] - mean
        channels.mass[i], channels.mass[n_rows + i] = weights[rows[i]] * residual, weights[rows[i]]
        total += channels.mass[i]
        error += channels.mass[i] * residual
    _whole_node_channel(channels, 0, size, 0, total)
    return weight, error


@inlined
def _whole_node_channel(
    channels: Channels, channel: int, size: int, offset: int, total: float
) -> None:
    channels.first[channel], channels.last[channel] = 0, size
    channels.offset[channel], channels.total[channel] = offset, total


@inlined
def _class_score_range(node: Node, totals: Pointer) -> tuple[float, float]:
    """The score of no split, and a score that no split can beat."""
    unsplit, heaviest = 0.0, 0.0
    if node.criterion == ENTROPY:
        for channel in range(node.n_scored):
            unsplit += totals[channel] * np.log(totals[channel] / node.weight)
        return unsplit, 0.0
    for channel in range(node.n_scored):
        unsplit += totals[channel] ** 2
        heaviest = max(heaviest, totals[channel])
    # Gini is best served by setting the heaviest class apart (Breiman, 1996).
    return unsplit / node.weight, heaviest + (unsplit - heaviest**2) / (node.weight - heaviest)


@inlined
def _precedes(nodes: np.ndarray, first: int, second: int) -> bool:
    return (nodes[first].gain, second) > (nodes[second].gain, first)


@inlined
def _push(nodes: np.ndarray, heap: Pointer, size: int, index: int) -> None:
    """Add a node to a heap of `size`, which has the highest gain on top."""
    place = size
    while place and _precedes(nodes, index, heap[(place - 1) // 2]):
        heap[place], place = heap[(place - 1) // 2], (place - 1) // 2
    heap[place] = index


@inlined
def _pop(nodes: np.ndarray, heap: Pointer, size: int) -> int:
    top, last, place, child = heap[0], heap[size - 1], 0, 1
    while child < size - 1:
        child += child + 1 < size - 1 and _precedes(nodes, heap[child + 1], heap[child])
        if _precedes(nodes, last, heap[child]):
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = last
    return top


@inlined
def _open(work: Workspace, index: int, start: int, stop: int, depth: int, n_varying: int) -> None:
    node, extent = work.nodes[index], work.extents[index]
    node.left, node.column, node.gain, node.entry, node.n_entries = index, 0, 0, 0, 0
    extent.start, extent.stop, extent.depth, extent.n_varying = start, stop, depth, n_varying
    extent.is_pure = False


@inlined
def _write_leaves(
    data: Columns, weights: Pointer, is_unit: bool, work: Workspace, n_nodes: int
) -> int:
    # A leaf whose split was found but not taken no longer has its rows grouped by class.
    totals, classes, n_entries = address(work.totals), address(data.classes), 0
    for label in range(len(work.totals)):
        totals[label] = 0
    for index in range(n_nodes):
        node, extent = work.nodes[index], work.extents[index]
        if node.left != index:
            continue
        rows, size = advance(address(work.rows), extent.start), extent.stop - extent.start
        node.threshold, node.gain, node.entry = np.inf, 0, n_entries
        weight, offset = 0.0, 0.0
        if extent.is_pure:
            for i in range(0 if is_unit else size):
                weight += weights[rows[i]]
            entry, node.n_entries = work.entries[n_entries], 1
            entry.output, entry.value = classes[rows[0]], 1.0
            entry.n_rows, entry.weight = size, size if is_unit else weight
            n_entries += 1
            continue
        for i in range(size):
            totals[classes[rows[i]]] += weights[rows[i]]
            weight += weights[rows[i]]
            if len(data.targets):
                offset += weights[rows[i]] * (data.targets[rows[i]] - data.targets[rows[0]])
        target = 1.0
        if len(data.targets):
            mean = data.targets[rows[0]] + offset / weight
            target = mean / data.target_unit
            for i in range(size):
                node.gain += weights[rows[i]] / weight * (data.targets[rows[i]] - mean) ** 2
        for i in range(size):
            label = classes[rows[i]]
            if totals[label]:
                entry = work.entries[n_entries]
                entry.output, entry.value = label, totals[label] / weight * target
                entry.n_rows, entry.weight = size, weight
                totals[label] = 0
                n_entries += 1
        node.n_entries = n_entries - node.entry
    return n_entries


@lean_kernel
def grow(
    data: Columns,
    bundles: Bundles | None,
    histogram: Histogram | None,
    rules: Rules,
    subspace: np.ndarray,
    row_weights: np.ndarray,
    stream: np.uint64,
    work: Workspace,
) -> tuple[int, int]:
    """Grow a tree in `work`, shuffling `subspace`. Returns its numbers of nodes and entries.

    A sparse table comes with a `histogram`, and a dense one with `bundles` unless its thresholds
    are random. Numba compiles each of the three on its own.
    """
    n_rows, weights = len(row_weights), address(row_weights)
    all_rows, keys, other_keys = address(work.rows), address(work.rows[1]), address(work.rows[2])
    unsearched, splittable = address(work.rows[3]), address(work.rows[4])
    channels = Channels(
        address(work.spans[0]), address(work.spans[1]), address(work.spans[2]),
        address(work.totals), address(work.mass),
    )  # fmt: skip
    scratch = Scratch(
        address(work.histogram), address(work.carry), address(work.bitmap[0]),
        address(work.bitmap[1]), address(work.level),
    )  # fmt: skip
    n_used, root_weight = 0, 0.0
    for row in range(n_rows):
        all_rows[n_used] = row
        n_used += weights[row] > 0
        root_weight += weights[row]
    _open(work, 0, 0, n_used, 0, len(subspace))
    unsearched[0] = 0
    n_nodes, n_unsearched, n_splittable = 1, 1, 0

    while n_unsearched or n_splittable:
        # Without a limit on leaves the tree grows depth first; with one, best split first.
        if n_splittable and not (rules.max_leaves and n_unsearched):
            if n_nodes + 1 == 2 * rules.max_leaves:
                break
            index = _pop(work.nodes, splittable, n_splittable)
            n_splittable -= 1
            parent = work.extents[index]
            # Known constants are tracked by position, which only depth-first order preserves.
            n_varying = len(subspace) if rules.max_leaves else parent.n_varying
            _open(work, n_nodes, parent.start, parent.middle, parent.depth + 1, n_varying)
            _open(work, n_nodes + 1, parent.middle, parent.stop, parent.depth + 1, n_varying)
            work.nodes[index].left = n_nodes
            unsearched[n_unsearched], unsearched[n_unsearched + 1] = n_nodes + 1, n_nodes
            n_unsearched += 2
            n_nodes += 2

        n_unsearched -= 1
        index = unsearched[n_unsearched]
        extent = work.extents[index]
        rows, size = advance(all_rows, extent.start), int(extent.stop - extent.start)
        extent.is_pure = (
            not len(data.targets) and data.classes[rows[0]] == data.classes[rows[size - 1]]
        )
        if extent.is_pure or size < rules.min_split or extent.depth >= rules.max_depth:
            continue
        if rules.criterion == SQUARED_ERROR:
            weight, error = _target_channel(
                rows, size, address(data.targets), weights, channels, n_rows
            )
            if not error > 0:
                continue
            _whole_node_channel(channels, 1, size, n_rows, weight)
            n_channels, noise = 2 + (rules.min_leaf > 1), _SCORE_NOISE * error
            node = Node(size, weight, 1, n_channels, SQUARED_ERROR, rules.min_leaf, noise)
            unsplit, ceiling = 0.0, error - noise
        else:
            n_classes, weight = _class_channels(
                rows, size, data, weights, rules.has_unit_weights, channels
            )
            n_channels, noise = n_classes + (rules.min_leaf > 1), _SCORE_NOISE * weight
            node = Node(size, weight, n_classes, n_channels, rules.criterion, rules.min_leaf, noise)
            unsplit, ceiling = _class_score_range(node, channels.total)
            ceiling -= noise
        if rules.min_leaf > 1:  # the last third of `mass` stays all ones
            _whole_node_channel(channels, node.n_channels - 1, size, 2 * n_rows, size)

        lists = Lists(rows, address(subspace), len(subspace), keys, other_keys)
        progress = Progress(stream, 0, 0, extent.n_varying + 0)  # adding widens it to 64 bits
        if histogram is not None:
            hold(histogram, data, weights, all_rows, extent.start, extent.stop, noise)
            progress, split = search_histogram(
                histogram, data, rules, node, lists, progress, channels, scratch
            )
        elif bundles is None:
            progress, split = search_random(data, rules, node, lists, progress, channels, scratch)
        else:
            progress, split = search_best(
                data, bundles, rules, node, lists, progress, ceiling, channels, scratch
            )
        stream, extent.n_varying = progress.stream, progress.n_varying
        gain = max(split.score - unsplit, 0.0) / root_weight
        if split.n_left and gain + _EPSILON >= rules.min_decrease:
            stored = work.nodes[index]
            stored.column, stored.gain, stored.threshold = split.column, gain, split.threshold
            extent.middle = extent.start + split.n_left
            _push(work.nodes, splittable, n_splittable, index)
            n_splittable += 1
    if histogram is not None:
        release(histogram, all_rows)
    return n_nodes, _write_leaves(data, weights, rules.has_unit_weights, work, n_nodes)
