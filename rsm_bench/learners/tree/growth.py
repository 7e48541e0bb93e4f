"""Grow one CART on rank-encoded columns, and walk rows down grown trees."""

from typing import Any, NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel, lean_kernel
from rsm_bench.kernels.simd import (
    LANES,
    Pointer,
    address,
    advance,
    broadcast,
    higher_of,
    lane_union,
    largest,
    load,
    lower_of,
    smallest,
    store,
    successor,
    zeros_for,
)
from rsm_bench.kernels.streams import below, substream, uniform
from rsm_bench.learners.tree.bundles import Bundles
from rsm_bench.learners.tree.splits import (
    ENTROPY,
    SQUARED_ERROR,
    Channels,
    Node,
    Scratch,
    best_threshold,
    compact,
    histogram_size,
    needs_compacting,
)

# The right child follows the left. A leaf is its own left child behind an infinite threshold,
# so rows can be walked in lockstep; its value is `n_entries` entries from `entry`.
# In the place of a gain, a regression's leaf holds the variance of its targets.
NODE = np.dtype([("column", "i4"), ("left", "i4"), ("threshold", "f8"), ("gain", "f8"),
                 ("entry", "i4"), ("n_entries", "i4")])  # fmt: skip
# Each of a leaf's entries repeats the leaf's number of rows and their weight.
ENTRY = np.dtype([("output", "i4"), ("n_rows", "i4"), ("value", "f8"), ("weight", "f8")])
# A node's rows are `rows[start:stop]`, and only its first `n_varying` columns can still vary.
_EXTENT = np.dtype([(name, "i4") for name in ("start", "middle", "stop", "depth", "n_varying")])
_EPSILON = np.finfo(np.float64).eps
_SCORE_NOISE = 1e-13
# A hair over half, so that a value midway goes left in any unit, whatever the rounding.
_MIDWAY = 0.5 + 2.0**-18


class Columns(NamedTuple):
    """The training set, one row of each matrix per column, with its rows grouped by class."""

    values: np.ndarray
    ranks: np.ndarray
    nominal: np.ndarray  # for each column, whether it marks a level with 1
    classes: np.ndarray
    targets: np.ndarray
    target_unit: float  # what `targets` were multiplied by, to keep their squares in range


class Rules(NamedTuple):
    criterion: int
    random_thresholds: bool
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    max_leaves: int  # 0 for no limit
    min_decrease: float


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
            rows=np.zeros((5, room), np.int32),
            spans=np.empty((3, n_channels), np.int64),
            totals=np.empty(n_channels),
            mass=np.ones(3 * n_rows, mass),
            histogram=np.zeros(histogram_size(n_rows, n_channels), mass),
            carry=np.empty(n_channels, mass),
            bitmap=np.zeros((2, room), np.int64),
            level=np.empty(room),
        )


@inlined
def _class_channels(
    rows: Pointer, size: int, classes: Pointer, weights: Pointer, channels: Channels
) -> tuple[int, float]:
    """One channel for each class in the node. Returns their number and the node's weight."""
    n_classes, weight, i = 0, 0.0, 0
    while i < size:
        label, total = classes[rows[i]], 0.0
        channels.first[n_classes], channels.offset[n_classes] = i, 0
        while i < size and classes[rows[i]] == label:
            channels.mass[i] = weights[rows[i]]
            total += weights[rows[i]]
            i += 1
        channels.last[n_classes], channels.total[n_classes] = i, total
        n_classes += 1
        weight += total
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
def _gather(source: Pointer, rows: Pointer, size: int, target: Pointer) -> tuple[Any, Any]:
    """Copy the node's entries of a column, and return the lowest and the highest."""
    i = 0
    while i < size:  # `rows` is readable past its end
        for step in range(4):
            target[i + step] = source[rows[i + step]]
        i = successor(i + 3)
    low = high = broadcast(target[0])
    store(target, size, low)
    i = 0
    while i < size:
        low, high = lower_of(load(target, i), low), higher_of(load(target, i), high)
        i = successor(i + LANES - 1)
    return smallest(low), largest(high)


@inlined
def _varying_bits(keys: Pointer, size: int) -> int:
    ones = zeros = zeros_for(keys)
    for i in range(0, size, LANES):
        ones, zeros = ones | load(keys, i), zeros | (-1 - load(keys, i))
    return lane_union(ones) & lane_union(zeros)


@inlined
def _partition(
    rows: Pointer,
    size: int,
    keys: Pointer,
    key: int,
    values: Pointer,
    spare: Pointer,
    level: Pointer,
) -> tuple[int, float, float]:
    """Move rows up to `key` to the front, in order.

    Returns their number, their highest value, and the lowest value of the others.
    """
    n_left = n_right = 0
    for i in range(size):
        rows[n_left] = spare[n_right] = rows[i]
        n_left += keys[i] <= key
        n_right += keys[i] > key
    for i in range(0, n_right - LANES + 1, LANES):
        store(rows, n_left + i, load(spare, i))
    for i in range(n_right - n_right % LANES, n_right):
        rows[n_left + i] = spare[i]
    _, highest = _gather(values, rows, n_left, level)
    lowest, _ = _gather(values, advance(rows, n_left), n_right, level)
    return n_left, highest, lowest


@inlined
def _between(low: float, high: float, share: float) -> float:
    """The point that far from `low` to `high`. It is below `high`, and nothing overflows."""
    point = low * (1 - share) + high * share
    return point if low <= point < high else low


@inlined
def _search(
    data: Columns,
    bundles: Bundles,
    rules: Rules,
    node: Node,
    rows: Pointer,
    columns: Pointer,
    n_columns: int,
    n_varying: int,
    ceiling: float,
    stream: np.uint64,
    channels: Channels,
    scratch: Scratch,
    keys: Pointer,
    best_keys: Pointer,
) -> tuple[np.uint64, int, float, int, int, float]:
    """Try columns in random order, and partition the rows by the best split.

    Returns the stream, how many columns still vary, and the split's score, column, number of
    rows on the left (0 for no split) and threshold.
    """
    size, n_rows = node.size, len(data.classes)
    best, best_column, best_key, best_cut = -np.inf, -1, -1, 0.0
    n_tried = n_drawn = 0
    # As in scikit-learn, a constant column counts as drawn, but one that varies is always tried.
    while n_tried < n_varying and (n_drawn < rules.max_features or n_tried == 0):
        pool = n_varying - n_tried if rules.max_features >= n_columns else n_columns - n_drawn
        stream, place = below(stream, pool)
        n_drawn += 1
        place += n_tried
        if place >= n_varying:
            continue
        column = columns[place]
        values = advance(address(data.values), column * n_rows)
        cut = 0.0
        if column < 0:
            _gather(advance(address(bundles.keys), (-1 - column) * n_rows), rows, size, keys)
            low, high = 0, _varying_bits(keys, size)
        elif rules.random_thresholds:
            lowest, highest = _gather(values, rows, size, scratch.level)
            stream, share = uniform(stream)
            cut = _between(lowest, highest, share)
            for i in range(size):
                keys[i] = scratch.level[i] > cut
            low, high = 0, int(highest > lowest)
        else:
            low, high = _gather(advance(address(data.ranks), column * n_rows), rows, size, keys)
            if needs_compacting(node, high - low):
                low, high = 0, compact(keys, size, low, high, scratch)
        if low == high:
            n_varying -= 1
            columns[place], columns[n_varying] = columns[n_varying], column
            continue
        columns[place], columns[n_tried] = columns[n_tried], column
        n_tried += 1
        best, key = best_threshold(keys, low, high, column < 0, best, node, channels, scratch)
        if key >= 0:
            best_column, best_key, best_cut = column, key, cut
            keys, best_keys = best_keys, keys
            if best >= ceiling:
                break
    if best_key < 0:
        return stream, n_varying, best, 0, 0, 0.0
    if best_column < 0:
        for i in range(0, size, LANES):
            store(best_keys, i, load(best_keys, i) & (1 << best_key))
        best_column, best_key = bundles.columns[-1 - best_column, best_key], 0
    values = advance(address(data.values), best_column * n_rows)
    n_left, under, over = _partition(rows, size, best_keys, best_key, values, keys, scratch.level)
    share = _MIDWAY
    if data.nominal[best_column]:
        # An unknown level lies between 0 and 1. Members send it each way, and so favour neither.
        _, share = uniform(substream(stream, n_left))
    threshold = best_cut if rules.random_thresholds else _between(under, over, share)
    return stream, n_varying, best, best_column, n_left, threshold


@inlined
def _open(work: Workspace, index: int, start: int, stop: int, depth: int, n_varying: int) -> None:
    node, extent = work.nodes[index], work.extents[index]
    node.left, node.column, node.gain, node.entry, node.n_entries = index, 0, 0, 0, 0
    extent.start, extent.stop, extent.depth, extent.n_varying = start, stop, depth, n_varying


@inlined
def _write_leaves(data: Columns, weights: Pointer, work: Workspace, n_nodes: int) -> int:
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
    bundles: Bundles,
    rules: Rules,
    subspace: np.ndarray,
    row_weights: np.ndarray,
    stream: np.uint64,
    work: Workspace,
) -> tuple[int, int]:
    """Grow a tree in `work`, shuffling `subspace`. Returns its numbers of nodes and entries."""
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
            choice = 0
            for place in range(1, n_splittable):
                if work.nodes[splittable[place]].gain > work.nodes[splittable[choice]].gain:
                    choice = place
            n_splittable -= 1
            index, splittable[choice] = splittable[choice], splittable[n_splittable]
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
        if size < rules.min_split or extent.depth >= rules.max_depth:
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
            if data.classes[rows[0]] == data.classes[rows[size - 1]]:
                continue
            n_classes, weight = _class_channels(
                rows, size, address(data.classes), weights, channels
            )
            n_channels, noise = n_classes + (rules.min_leaf > 1), _SCORE_NOISE * weight
            node = Node(size, weight, n_classes, n_channels, rules.criterion, rules.min_leaf, noise)
            unsplit, ceiling = _class_score_range(node, channels.total)
            ceiling -= noise
        if rules.min_leaf > 1:  # the last third of `mass` stays all ones
            _whole_node_channel(channels, node.n_channels - 1, size, 2 * n_rows, size)

        stream, extent.n_varying, score, column, n_left, threshold = _search(
            data, bundles, rules, node, rows, address(subspace), len(subspace),
            np.int64(extent.n_varying), ceiling, stream, channels, scratch, keys, other_keys,
        )  # fmt: skip
        gain = max(score - unsplit, 0.0) / root_weight
        if n_left and gain + _EPSILON >= rules.min_decrease:
            split = work.nodes[index]
            split.column, split.gain, split.threshold = column, gain, threshold
            extent.middle = extent.start + n_left
            splittable[n_splittable] = index
            n_splittable += 1
    return n_nodes, _write_leaves(data, weights, work, n_nodes)


@kernel
def walk(nodes: np.ndarray, entries: np.ndarray, columns: np.ndarray, outputs: np.ndarray) -> None:
    """Write each row's leaf value into zeroed `outputs`."""
    values, stride, n_rows = address(columns), columns.shape[1], outputs.shape[1]
    places = np.empty(LANES, np.int64)
    for first in range(0, n_rows, LANES):
        # Several rows at once and without branches: the processor overlaps their loads.
        for lane in range(LANES):
            places[lane] = 0
        moved = 1
        while moved:
            moved = 0
            for lane in range(LANES):
                node = nodes[np.uint64(places[lane])]
                child = node.left + (values[node.column * stride + first + lane] > node.threshold)
                moved |= child ^ places[lane]
                places[lane] = child
        for lane in range(min(LANES, n_rows - first)):
            leaf = nodes[places[lane]]
            for entry in range(leaf.entry, leaf.entry + leaf.n_entries):
                outputs[entries[entry].output, first + lane] = entries[entry].value
