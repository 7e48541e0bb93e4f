"""What every search for neighbours offers, and the lists that members and ensembles share."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.base import Members, Queries
from rsm_bench.learners.neighbours.box_tree import BoxTree
from rsm_bench.learners.neighbours.candidates import Found, room_for

EUCLIDEAN, MANHATTAN, COSINE = "euclidean", "manhattan", "cosine"
_DEEPEST_SHARED_LIST = 256
_MOST_KEPT = 2**23  # neighbours, at 12 bytes each


class Index(ABC):
    """The training rows, ready to be searched. Ties go to the earlier row.

    Distances are those of the rows times `unit`, which is 1 unless the rows are tiny or huge.
    """

    unit = 1.0
    searched_together = 1  # members, for whom a search costs little more than for one

    def __init__(self, shape: tuple[int, ...], metric: str) -> None:
        (self.n_rows, self.n_columns), self.metric = shape, metric

    @abstractmethod
    def part(self, rows: np.ndarray, columns: np.ndarray) -> Any:
        """Of the training table, in its own units."""

    @abstractmethod
    def search(
        self,
        queries: Queries,
        subspaces: list[np.ndarray],
        k: int,
        with_distances: bool,
        rows: np.ndarray | None = None,
        trees: list[BoxTree | None] | None = None,
    ) -> list[Found]:
        """For each of at most `searched_together` subspaces, the nearest of `rows` or of all."""

    def lasting_tree(self, members: Members, member: int, k: int) -> BoxTree | None:
        """A tree for the member to keep, if a scan would make even one prediction slow."""
        return None

    def table_of(self, members: Members, member: int) -> tuple[Any, np.ndarray]:
        """A member's training table, with a row for each time it was drawn, and those rows."""
        rows = np.arange(self.n_rows)
        if members.counts is not None:
            rows = np.repeat(rows, members.counts[member])
        return self.part(rows, members.columns_of(member)), rows

    def nearest(
        self,
        queries: Queries,
        members: Members,
        start: int,
        k: list[int],
        with_distances: bool,
        trees: list[BoxTree | None] | None = None,
        deepest: int = 0,
    ) -> Iterator[Found]:
        """For member `start + i`, the `k[i]` nearest of the rows that it drew, in its subspace.

        `deepest` is the largest k for which other ensembles will ask about the same queries.
        """
        step = self.searched_together if len(set(k)) == 1 and members.counts is None else 1
        for first in range(0, len(k), step):
            group = slice(first, first + step)
            subspaces = [members.columns_of(start + i) for i in range(len(k))[group]]
            if members.counts is not None:
                counts = members.counts[start + first]
                yield self._among_drawn(queries, subspaces[0], counts, k[first], deepest)
            elif deepest:
                yield from self._from_kept(queries, subspaces, k[first], min(deepest, self.n_rows))
            else:
                yield from self.search(
                    queries, subspaces, k[first], with_distances, trees=trees and trees[group]
                )

    def _from_kept(
        self, queries: Queries, subspaces: list[np.ndarray], k: int, depth: int
    ) -> list[Found]:
        """The start of longer lists, which stay with the queries while there is room."""
        kept: dict[bytes, tuple[Found, float]] = queries.shared((self, "kept", depth), dict)
        keys = [hashlib.sha256(subspace.tobytes()).digest() for subspace in subspaces]
        if missing := {
            key: columns for key, columns in zip(keys, subspaces, strict=True) if key not in kept
        }:
            if (len(kept) + len(missing)) * queries.n_rows * depth > _MOST_KEPT:
                return self.search(queries, subspaces, k, True)
            start = time.perf_counter()
            lists = self.search(queries, list(missing.values()), depth, True)
            seconds = time.perf_counter() - start
            queries.seconds_lent += seconds
            kept |= {
                key: (found, seconds / len(lists))
                for key, found in zip(missing, lists, strict=True)
            }
        queries.seconds_borrowed += sum(kept[key][1] for key in keys)
        return [
            Found(*(np.ascontiguousarray(part[:, :k]) for part in kept[key][0])) for key in keys
        ]

    def _among_drawn(
        self, queries: Queries, subspace: np.ndarray, counts: np.ndarray, k: int, deepest: int
    ) -> Found:
        found = room_for(queries.n_rows, k, True)
        depth = min(len(counts), int((2 * max(k, deepest) + 16) * len(counts) / counts.sum()))
        if depth <= _DEEPEST_SHARED_LIST and np.array_equal(subspace, np.arange(self.n_columns)):
            # Bagged members all measure the same distances: each picks its rows from one list.
            [ranked] = queries.shared(
                (self, depth), lambda: self.search(queries, [subspace], depth, True)
            )
            if _pick_drawn(ranked, counts, found):
                return found
        rows = np.flatnonzero(counts)
        [ranked] = self.search(queries, [subspace], min(k, len(rows)), True, rows)
        _pick_drawn(ranked, counts, found)
        return found


@kernel
def _pick_drawn(ranked: Found, counts: np.ndarray, found: Found) -> bool:
    """False if some query's list holds fewer than k drawn rows."""
    k = found.neighbours.shape[1]
    for query in range(len(found.neighbours)):
        n_found = place = 0
        while n_found < k:
            if place == ranked.neighbours.shape[1]:
                return False
            row = ranked.neighbours[query, place]
            for _ in range(min(counts[row], k - n_found)):
                found.neighbours[query, n_found] = row
                found.distances[query, n_found] = ranked.distances[query, place]
                n_found += 1
            place += 1
    return True
