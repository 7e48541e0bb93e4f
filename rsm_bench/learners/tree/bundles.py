"""Pack columns with few values into *bundles*, which a node then searches as one column.

A column with v values has v - 1 thresholds. A bundle gives each of up to sixteen thresholds one
bit of a row's key, set if the row lies above it, so one pass over a node scores them all.
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import LANES
from rsm_bench.kernels.streams import below, substream

MOST_THRESHOLDS = LANES // 2


class Bundles(NamedTuple):
    """A subspace names bundle b as -1 - b."""

    keys: np.ndarray  # [bundle, row]
    columns: np.ndarray  # [bundle, bit]


@kernel
def bundle(
    ranks: np.ndarray, n_thresholds: np.ndarray, subspace: np.ndarray, seed: np.uint64
) -> tuple[np.ndarray, Bundles]:
    """The subspace with its few-valued columns replaced by bundles, in random order."""
    result, stream = subspace.copy(), substream(seed, 0)
    columns = np.full((len(subspace) // 2 + 1, LANES), -1)
    n_kept, n_bundles, bit = 0, 0, LANES
    for place in range(len(result)):
        stream, other = below(stream, len(result) - place)  # a bundle's first bit wins its ties
        column, result[place + other] = result[place + other], result[place]
        width = n_thresholds[column]
        if width > MOST_THRESHOLDS:
            result[n_kept] = column
            n_kept += 1
        elif width:
            if bit + width > LANES:
                result[n_kept] = -1 - n_bundles
                n_kept, n_bundles, bit = n_kept + 1, n_bundles + 1, 0
            for _ in range(width):
                columns[n_bundles - 1, bit] = column
                bit += 1

    keys = np.zeros((n_bundles, ranks.shape[1]), np.int32)
    for index in range(n_bundles):
        bundle_keys = keys[index]
        for bit in range(LANES):
            column = columns[index, bit]
            if column >= 0 and (bit == 0 or column != columns[index, bit - 1]):
                source = ranks[column]
                for row in range(len(bundle_keys)):
                    bundle_keys[row] |= ((np.int32(1) << source[row]) - np.int32(1)) << np.int32(
                        bit
                    )
    return result[:n_kept], Bundles(keys, columns)
