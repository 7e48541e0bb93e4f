"""Keep a local outlier factor defined in subspaces that hold many equal rows.

A row with k copies is at distance zero from its k neighbours. Its density is then infinite, and
every row near it gets an enormous score. So a member keeps at most k rows of each kind: one that
has no such crowd is plain LOF.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.streams import substream
from rsm_bench.learners.base import Members, is_count
from rsm_bench.learners.traits import final_step, is_kind


def most_copies(estimator: Any) -> int | None:
    """How many equal rows the estimator can take, if there is a limit."""
    detector = final_step(estimator)
    if is_kind(detector, "LocalOutlierFactor", "LOF") and hasattr(detector, "n_neighbors"):
        return detector.n_neighbors if is_count(detector.n_neighbors) else None
    return None


def thinned(X: np.ndarray, members: Members, limit: int) -> tuple[Members, np.ndarray | None]:
    """The members with at most `limit` rows of each kind.

    If that changes any, also gives for each member and row the first row of its kind; -1 for a
    row that the member did not draw.
    """
    counts = np.ones((len(members), len(X)), np.int32)
    if members.counts is not None:
        counts = members.counts.copy()
    firsts, n_drawn = np.full(counts.shape, -1, np.int32), counts.sum()
    bits = (X + 0.0).view(np.int64)  # adding zero turns -0.0 into 0.0
    _thin(bits, members.columns, members.bounds, limit, counts, firsts)
    if counts.sum() == n_drawn:
        return members, None
    return replace(members, counts=counts), firsts


@kernel
def _thin(
    bits: np.ndarray,
    columns: np.ndarray,
    bounds: np.ndarray,
    limit: int,
    counts: np.ndarray,
    firsts: np.ndarray,
) -> None:
    n_slots = 2 * len(bits) + 1
    for member in range(len(counts)):
        subspace = columns[bounds[member] : bounds[member + 1]]
        slots, n_kept = np.full(n_slots, -1), np.zeros(len(bits), np.int64)  # a hash table of kinds
        for row in range(len(bits)):
            if not counts[member, row]:
                continue
            digest = np.uint64(0)
            for column in subspace:
                value = np.uint64(bits[row, column])
                digest = (digest ^ value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            slot = np.int64(substream(digest, 0) % np.uint64(n_slots))
            while slots[slot] >= 0 and not _are_equal(bits[row], bits[slots[slot]], subspace):
                slot = (slot + 1) % n_slots
            if slots[slot] < 0:
                slots[slot] = row
            firsts[member, row] = first = slots[slot]
            counts[member, row] = min(counts[member, row], limit - n_kept[first])
            n_kept[first] += counts[member, row]


@kernel
def _are_equal(first: np.ndarray, second: np.ndarray, subspace: np.ndarray) -> bool:
    n_equal = 0
    while n_equal < len(subspace) and first[subspace[n_equal]] == second[subspace[n_equal]]:
        n_equal += 1
    return n_equal == len(subspace)
