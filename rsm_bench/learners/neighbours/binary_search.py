"""Exact nearest neighbours among rows of zeros and ones: a distance is a count of unequal bits."""

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import (
    LANES,
    address,
    bit_count,
    count_from,
    load,
    lowest_bit,
    set_lanes,
    smallest,
    successor,
    where,
    zeros_for,
)
from rsm_bench.learners.neighbours.candidates import Found, Points, room_for


def is_binary(X: np.ndarray) -> bool:
    return all(bool(((part == 0) | (part == 1)).all()) for part in (X[:1], X))


@kernel
def _packed(rough: np.ndarray, subspace: np.ndarray) -> np.ndarray:
    """The subspace's columns, 32 to a word. Centring has made the ones positive."""
    words = np.zeros(((len(subspace) + 31) // 32, rough.shape[1]), np.int32)
    for j in range(len(subspace)):
        word, values, bit = words[j // 32], rough[subspace[j]], np.int32(1 << j % 32)
        for row in range(len(word)):
            word[row] |= bit if values[row] > 0 else np.int32(0)
    return words


@kernel
def _scan(train: np.ndarray, n_rows: int, queries: np.ndarray, found: Found) -> None:
    n_words, stride = train.shape
    words, k, beyond = address(train), found.neighbours.shape[1], 32 * n_words + 1
    for query in range(len(found.neighbours)):
        rows, distances = found.neighbours[query], found.distances[query]
        for place in range(k):
            distances[place] = beyond
        worst = beyond
        for first in range(0, n_rows, LANES):
            counts, word = zeros_for(words), 0
            while word < n_words:
                counts += bit_count(load(words, word * stride + first) ^ queries[word, query])
                word = successor(word)
            if not set_lanes(counts < worst):
                continue
            counts = where(count_from(first) < n_rows, counts, beyond)
            while set_lanes(counts < worst):  # on a tie the earlier row stays
                distance = smallest(counts)
                row, place = first + lowest_bit(set_lanes(counts == distance)), k - 1
                while place and distance < distances[place - 1]:
                    distances[place], rows[place] = distances[place - 1], rows[place - 1]
                    place -= 1
                distances[place], rows[place] = distance, row
                counts = where(count_from(first) == row, beyond, counts)
                worst = int(distances[k - 1])


def search_binary(train: Points, queries: Points, subspace: np.ndarray, k: int) -> Found:
    found = room_for(len(queries.exact), k, True)
    _scan(_packed(train.rough, subspace), len(train.exact), _packed(queries.rough, subspace), found)
    return found
