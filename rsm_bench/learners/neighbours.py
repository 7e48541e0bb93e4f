"""k-nearest-neighbour classifiers and regressors on the exact subspace search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from rsm_bench.learners.base import (
    Learner,
    Members,
    Queries,
    Training,
    dense,
    is_count,
    only_changes,
)
from rsm_bench.learners.binary_search import is_binary, search_binary
from rsm_bench.learners.box_tree import BoxTree, build_box_tree
from rsm_bench.learners.compiling import kernel
from rsm_bench.learners.neighbour_search import Found, Points, search_floats
from rsm_bench.learners.simd import padded_columns

_KINDS = {"classification": (KNeighborsClassifier,), "regression": (KNeighborsRegressor,)}
SEARCH_SETTINGS = {"n_neighbors", "algorithm", "leaf_size", "n_jobs", "metric", "p"}
_DEEPEST_SHARED_LIST = 256


def is_euclidean(estimator: Any) -> bool:
    return is_count(estimator.n_neighbors) and (
        estimator.metric in ("euclidean", "l2")
        or (estimator.metric == "minkowski" and estimator.p == 2)
    )


class Index:
    """The training rows, ready to be searched in any subspace. Ties go to the earlier row."""

    def __init__(self, X: Any) -> None:
        exact = np.require(dense(X), np.float64, ["C", "W"])
        # Centring spends float32's digits on differences; scaling keeps their squares in range.
        self._is_binary = is_binary(exact)
        self._centre = 0.5 if self._is_binary else exact.mean(axis=0)
        self._scale = 1 / (np.ptp(exact, axis=0).max() or 1.0)
        self.points = self._prepare(exact)

    def _prepare(self, exact: np.ndarray) -> Points:
        scaled = np.clip((exact - self._centre) * self._scale, -1e15, 1e15)
        return Points(exact, padded_columns(scaled, np.float32, np.nan))

    def queries(self, queries: Queries) -> Points:
        return queries.shared(self, lambda: self._prepare(queries.rows()))

    def lasting_tree(self, members: Members, member: int, k: int) -> BoxTree | None:
        """A tree for the member to keep, if a scan would make even one prediction slow."""
        subspace, (exact, rough) = members.columns_of(member), self.points
        if members.counts is None and len(subspace) < 16 and len(exact) * len(subspace) > 2**18:
            return build_box_tree(exact, rough, subspace, k)
        return None

    def nearest(
        self,
        queries: Queries,
        members: Members,
        member: int,
        k: int,
        with_distances: bool,
        tree: BoxTree | None = None,
    ) -> Found:
        """The k nearest of the rows that a member drew, in its subspace."""
        subspace, points = members.columns_of(member), self.queries(queries)
        if tree is not None:
            return search_floats(self.points, points, subspace, k, with_distances, tree)
        is_binary_too = self._is_binary and queries.shared(
            "binary", lambda: is_binary(points.exact)
        )
        is_few_bits = 2 ** len(subspace) < len(self.points.exact) // 8  # a tree merges the copies
        search = search_binary if is_binary_too and not is_few_bits else search_floats
        if members.counts is None:
            return search(self.points, points, subspace, k, with_distances)
        counts = members.counts[member]
        depth = min(len(counts), int((2 * k + 16) * len(counts) / counts.sum()))
        if depth <= _DEEPEST_SHARED_LIST and np.array_equal(subspace, range(len(points.rough))):
            # Bagged members all measure the same distances: each picks its rows from one list.
            ranked = queries.shared(
                (self, depth), lambda: search(self.points, points, subspace, depth, True)
            )
            found = Found(np.empty((queries.n_rows, k), np.int32), np.empty((queries.n_rows, k)))
            if _pick_drawn(ranked, counts, found):
                return found
        rows = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        rough = padded_columns(self.points.rough[:, rows].T, np.float32, np.nan)
        found = search(Points(self.points.exact[rows], rough), points, subspace, k, with_distances)
        return found._replace(neighbours=rows[found.neighbours])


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


@kernel
def _average(found: Found, classes: np.ndarray, targets: np.ndarray, outputs: np.ndarray) -> None:
    """Average the neighbours, weighted by inverse distance if `found` has distances."""
    k = found.neighbours.shape[1]
    weights = np.ones(k)
    for query in range(len(found.neighbours)):
        total = 0.0
        for i in range(k):
            if len(found.distances):
                distance = np.sqrt(found.distances[query, i])
                weights[i] = 1 / distance if found.distances[query, 0] else distance == 0
            total += weights[i]
        for i in range(k):
            row = found.neighbours[query, i]
            outputs[classes[row], query] += weights[i] / total * targets[row]


@dataclass(frozen=True)
class FittedNeighbours:
    index: Index
    members: Members
    k: np.ndarray  # for each member
    trees: list[BoxTree | None]
    by_distance: bool
    classes: np.ndarray
    targets: np.ndarray
    n_outputs: int

    def apply(self, queries: Queries, start: int, stop: int) -> np.ndarray:
        outputs = np.zeros((stop - start, self.n_outputs, queries.n_rows))
        for member, output in enumerate(outputs, start):
            k, tree = int(self.k[member]), self.trees[member]
            found = self.index.nearest(queries, self.members, member, k, self.by_distance, tree)
            if not self.by_distance:
                found = found._replace(distances=found.distances[:0])
            _average(found, self.classes, self.targets, output)
        return outputs


class Neighbours(Learner):
    engine = "knn"

    @classmethod
    def computes(cls, estimator: Any, training: Training) -> bool:
        return (
            only_changes(estimator, _KINDS.get(training.task, ()), {*SEARCH_SETTINGS, "weights"})
            and is_euclidean(estimator)
            and estimator.weights in ("uniform", "distance")
        )

    def __init__(self, estimator: Any, training: Training) -> None:
        super().__init__(estimator, training)
        self.index = Index(training.X)
        y = training.y
        # A regressor averages targets into one output; a classifier, ones into its classes.
        if training.task == "regression":
            self._classes, self._targets = np.zeros(len(y), np.int64), y.astype(np.float64)
        else:
            self._classes, self._targets = y.astype(np.int64), np.ones(len(y))

    def fit(self, members: Members) -> FittedNeighbours:
        k = self.estimator.n_neighbors
        n_rows = len(self._classes) if members.counts is None else members.counts.sum(axis=1).min()
        if k > n_rows:
            raise ValueError(
                f"n_neighbors={k} is more than a member's n_samples = {n_rows}. "
                "Lower n_neighbors or give the members more rows."
            )
        return self.fit_each(members, np.full(len(members), k))

    def fit_each(self, members: Members, k: np.ndarray) -> FittedNeighbours:
        """Members that each have their own number of neighbours."""
        return FittedNeighbours(
            self.index,
            members,
            k,
            [self.index.lasting_tree(members, *own) for own in enumerate(k.tolist())],
            self.estimator.weights == "distance",
            self._classes,
            self._targets,
            self.training.n_outputs,
        )
