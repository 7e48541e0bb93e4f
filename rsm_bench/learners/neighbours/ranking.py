"""Keep the nearest rows seen so far, where distances come from inner products.

Those carry rounding, so distances within a *slack* of each other tie, and the earlier row wins.
"""

import numpy as np

from rsm_bench.kernels.compiling import inlined
from rsm_bench.kernels.simd import Pointer

ROUNDING = 1e-13  # as a share of the terms that were summed


@inlined
def insert(keys: Pointer, rows: Pointer, k: int, key: float, row: int, slack: float) -> None:
    """Put `row` in its place in a sorted list of k, if it has one there."""
    place = k
    while place and key < keys[place - 1] - slack:
        if place < k:
            keys[place], rows[place] = keys[place - 1], rows[place - 1]
        place -= 1
    if place < k:
        keys[place], rows[place] = key, row


@inlined
def inverse_length(square: float) -> float:
    """Zero for a row of zeros, which is then at right angles to every row."""
    return 1 / np.sqrt(square) if square > 0 else 0.0


@inlined
def cosine_distance(cosine: float) -> float:
    return min(1 - cosine, 2.0) if cosine < 1 - ROUNDING else 0.0
