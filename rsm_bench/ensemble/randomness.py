"""Random numbers that depend only on the seed, the purpose and the member's number."""

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.streams import below, substream, uniform

# Each purpose has a stream of its own, so that changing one setting disturbs no other draw.
ATTRIBUTES, SIZE, _ROWS, ROW_COUNT, MODEL, _ORDER = range(6)


@kernel
def uniforms(seed: int, purpose: int, members: np.ndarray, width: int) -> np.ndarray:
    draws = np.empty((len(members), width))
    for i in range(len(members)):
        stream = substream(substream(seed, purpose), members[i])
        for j in range(width):
            stream, draws[i, j] = uniform(stream)
    return draws


@kernel
def row_counts(
    seed: int, members: np.ndarray, sizes: np.ndarray, n_rows: int, bootstrap: bool
) -> np.ndarray:
    counts = np.zeros((len(members), n_rows), np.int32)
    for i in range(len(members)):
        stream, wanted = substream(substream(seed, _ROWS), members[i]), sizes[i]
        for step in range(wanted if bootstrap else n_rows):
            stream, draw = below(stream, n_rows if bootstrap else n_rows - step)
            if bootstrap:
                counts[i, draw] += 1
            else:  # Knuth's selection sampling
                counts[i, step] = draw < wanted
                wanted -= draw < wanted
    return counts


def random_order(seed: int, n_rows: int) -> np.ndarray:
    return np.argsort(uniforms(seed, _ORDER, np.zeros(1, np.int64), n_rows)[0])


def sizes_of(
    counts: tuple[int, ...] | list[int], seed: int, purpose: int, members: np.ndarray
) -> np.ndarray:
    """Each member's size: from a list in turn, or drawn from a (low, high) tuple."""
    if isinstance(counts, list):
        return np.array(counts)[members % len(counts)]
    low, high = counts
    shares = uniforms(seed, purpose, members, 1)[:, 0]
    return low + (shares * (high - low + 1)).astype(np.int64)
