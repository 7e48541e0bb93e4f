"""Random streams for kernels: SplitMix64 (Steele, Lea and Flood, 2014).

A stream is one integer, so every member can have its own at no cost, and no result depends on
the NumPy version or on which thread drew first.
"""

import numpy as np

from rsm_bench.kernels.compiling import inlined

_STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def substream(seed: np.uint64, index: int) -> np.uint64:
    return _scramble(_scramble(np.uint64(seed)) + np.uint64(index + 1) * _STEP)


@inlined
def uniform(stream: np.uint64) -> tuple[np.uint64, float]:
    """The advanced stream and a draw from [0, 1)."""
    stream += _STEP
    return stream, np.int64(_scramble(stream) >> np.uint64(11)) * 2.0**-53


@inlined
def below(stream: np.uint64, limit: int) -> tuple[np.uint64, int]:
    """The advanced stream and a draw from 0 .. limit - 1."""
    stream, share = uniform(stream)
    return stream, int(share * limit)
