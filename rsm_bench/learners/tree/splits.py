"""The exact best split of one column in one node, sixteen thresholds at a time.

Nothing is sorted. A node's rows arrive as integer *keys* in the column's order. A *channel* is a
run of those rows with a mass each: one class and its weights, or all rows and their weighted
targets. A split's score needs only each channel's mass at or below the threshold. Small nodes
and columns with few values get that by comparing every row with the thresholds; the rest by a
histogram over the keys and a running sum.
"""

from typing import Any, NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    advance,
    bit_count,
    broadcast,
    count_from,
    lanes_of,
    largest,
    last_lane,
    load,
    multiply_add,
    running_sum,
    set_lanes,
    smallest,
    store,
    successor,
    to_float,
    where,
    whole_vectors,
    x_log_x,
    zeros_for,
)

GINI, ENTROPY, SQUARED_ERROR = 0, 1, 2
_SMALL_NODE = 48


class Channels(NamedTuple):
    """Channel c covers rows `first[c]` .. `last[c] - 1`; row i has `mass[offset[c] + i]`."""

    first: Pointer
    last: Pointer
    offset: Pointer
    total: Pointer
    mass: Pointer


class Node(NamedTuple):
    size: int
    weight: float
    n_scored: int  # channels that enter the score
    n_channels: int  # then come the weights (regression) and the row counts (min_leaf > 1)
    criterion: int
    min_leaf: int
    noise: float  # scores that differ by no more are equal, but for rounding


class Scratch(NamedTuple):
    """Working memory. `histogram`, `carry` and `present` are all zero between uses."""

    histogram: Pointer
    carry: Pointer
    present: Pointer
    before: Pointer
    level: Pointer


def histogram_size(n_rows: int, n_channels: int) -> int:
    return 4 * n_rows + (n_rows + 3 * LANES) * n_channels


@inlined
def _close_gaps(keys: Pointer, size: int, low: int, high: int, shift: int, scratch: Scratch) -> int:
    """Renumber `keys >> shift` as 0, 1, 2, ... in order, and return the new highest key."""
    present, before = scratch.present, scratch.before
    for i in range(size):
        key = (keys[i] - low) >> shift
        present[key >> 6] |= 1 << (key & 63)
    n_words = ((high - low) >> shift >> 6) + 1
    n_keys = 0
    for word in range(n_words):
        before[word] = n_keys
        n_keys += bit_count(present[word])
    for i in range(size):
        key = (keys[i] - low) >> shift
        rank = before[key >> 6] + bit_count(present[key >> 6] & ((1 << (key & 63)) - 1))
        keys[i] = (rank << shift) | ((keys[i] - low) & ((1 << shift) - 1))
    for word in range(0, n_words, LANES):
        store(present, word, 0)
    return (n_keys << shift) - 1


@inlined
def compact(keys: Pointer, size: int, low: int, high: int, scratch: Scratch) -> int:
    """Replace keys by their ranks within the node, and return the highest."""
    if high - low > 256 * size:  # close the wide gaps first, so that the bitmap stays short
        low, high = 0, _close_gaps(keys, size, low, high, 6, scratch)
    return _close_gaps(keys, size, low, high, 0, scratch)


@inlined
def needs_compacting(node: Node, span: int) -> bool:
    return node.size > _SMALL_NODE and (span - node.size) * node.n_channels > 4 * node.size


@inlined
def _mass_by_comparing(
    keys: Pointer, channels: Channels, channel: int, thresholds: Lanes, is_bundle: bool
) -> Lanes:
    mass = advance(channels.mass, channels.offset[channel])
    i, last = channels.first[channel], channels.last[channel]
    left = other = zeros_for(mass)
    if is_bundle:  # here the mass above the thresholds, which scores the same
        while i < last:
            left, other = other, where(lanes_of(keys[i]), left + mass[i], left)
            i = successor(i)
    else:
        while i < last:  # two sums in turn, so that neither waits for its last addition
            left, other = other, where(thresholds >= keys[i], left + mass[i], left)
            i = successor(i)
    return left + other


@inlined
def _mass_from_histogram(scratch: Scratch, channel: int, place: int) -> Lanes:
    left = running_sum(load(scratch.histogram, place)) + scratch.carry[channel]
    scratch.carry[channel] = last_lane(left)
    store(scratch.histogram, place, 0)
    return left


@inlined
def _fill_histogram(
    keys: Pointer, low: int, stride: int, node: Node, channels: Channels, scratch: Scratch
) -> None:
    """Bins start fifteen below `low`, and the rows at `low` are spread over those.

    In a sparse column most rows are there, and each would wait for the one before it.
    """
    for i in range(0, node.size, LANES):
        block = load(keys, i)
        store(keys, i, where(block == low, count_from(low - LANES + 1), block))
    for channel in range(node.n_channels):
        bins = advance(scratch.histogram, channel * stride - low + LANES - 1)
        mass = advance(channels.mass, channels.offset[channel])
        scratch.carry[channel], i, last = 0, channels.first[channel], channels.last[channel]
        while i < last:
            bins[keys[i]] += mass[i]
            i = successor(i)


@inlined
def best_threshold(
    keys: Pointer,
    low: int,
    high: int,
    is_bundle: bool,
    to_beat: float,
    node: Node,
    channels: Channels,
    scratch: Scratch,
) -> tuple[float, Any]:
    """The best score above `to_beat` and its lowest threshold key; the key is -1 if none is.

    For a bundle, `high` has the bits that vary in the node, and the key returned is a bit's place.
    """
    span = 1 if is_bundle else high - low
    own_keys = node.size <= _SMALL_NODE and span > node.size
    by_histogram = node.size > _SMALL_NODE and span > 2 * LANES
    n_thresholds = node.size if own_keys else span + LANES * by_histogram
    stride, first = whole_vectors(n_thresholds), low - (LANES - 1) * by_histogram
    if by_histogram:
        _fill_histogram(keys, low, stride, node, channels, scratch)

    best_key, block = -1, 0
    while block < n_thresholds:
        if own_keys:
            thresholds = where(count_from(block) < node.size, load(keys, block), high)
        else:
            thresholds = count_from(first + block)
        allowed = lanes_of(high) if is_bundle else (thresholds >= low) & (thresholds < high)
        left_weight = left_sum = right_sum = broadcast(0.0)
        for channel in range(node.n_channels):
            if by_histogram:
                left = to_float(_mass_from_histogram(scratch, channel, channel * stride + block))
            else:
                left = to_float(_mass_by_comparing(keys, channels, channel, thresholds, is_bundle))
            right = channels.total[channel] - left
            if channel < node.n_scored:
                left_weight += left
                if node.criterion == ENTROPY:
                    left_sum += x_log_x(left)
                    right_sum += x_log_x(right)
                else:
                    left_sum = multiply_add(left, left, left_sum)
                    right_sum = multiply_add(right, right, right_sum)
            elif channel == node.n_scored and node.criterion == SQUARED_ERROR:
                left_weight = left
            else:
                allowed = allowed & (left >= node.min_leaf) & (right >= node.min_leaf)

        right_weight = node.weight - left_weight
        if node.criterion == ENTROPY:
            scores = left_sum + right_sum - x_log_x(left_weight) - x_log_x(right_weight)
        else:
            # One division of whole numbers, so that equal splits get equal scores.
            scores = (left_sum * right_weight + right_sum * left_weight) / (
                left_weight * right_weight
            )
        allowed = allowed & (right_weight > 0.0) & (scores >= to_beat - node.noise)
        if set_lanes(allowed):
            scores = where(allowed, scores, -np.inf)
            score = largest(scores)
            key = smallest(where(scores >= score - node.noise, thresholds, high + LANES))
            if score > to_beat + node.noise or key < best_key:
                to_beat, best_key = score, key
        block += LANES
    return to_beat, best_key
