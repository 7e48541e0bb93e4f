"""Decision trees and extra-trees that share their rank-encoded columns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import tree

from rsm_bench.learners.base import (
    Learner,
    Members,
    Queries,
    Training,
    dense,
    is_amount,
    is_count,
    only_changes,
)
from rsm_bench.learners.compiling import kernel
from rsm_bench.learners.tree_bundles import MOST_THRESHOLDS, Bundles, bundle
from rsm_bench.learners.tree_growth import Columns, Rules, Workspace, grow, walk
from rsm_bench.learners.tree_splits import ENTROPY, GINI, SQUARED_ERROR, TIE_GAP

_KINDS = {
    "classification": (tree.DecisionTreeClassifier, tree.ExtraTreeClassifier),
    "regression": (tree.DecisionTreeRegressor, tree.ExtraTreeRegressor),
}
_CRITERIA = {
    "classification": {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY},
    "regression": {"squared_error": SQUARED_ERROR},
}
_SETTINGS = {
    "criterion", "splitter", "max_depth", "max_features", "max_leaf_nodes", "min_samples_leaf",
    "min_samples_split", "min_impurity_decrease", "random_state",
}  # fmt: skip
_NO_BUNDLES = Bundles(np.empty((0, 0), np.int32), np.empty((0, 0), np.int64))
_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class FittedTrees:
    trees: list[tuple[np.ndarray, np.ndarray]]  # nodes and leaf entries
    n_outputs: int

    def apply(self, queries: Queries, start: int, stop: int) -> np.ndarray:
        outputs = np.zeros((stop - start, self.n_outputs, queries.n_rows))
        for (nodes, entries), output in zip(self.trees[start:stop], outputs, strict=True):
            walk(nodes, entries, queries.columns(np.float32), output)
        return outputs

    def impurity_importances(self, n_columns: int) -> list[np.ndarray]:
        return [np.bincount(nodes["column"], nodes["gain"], n_columns) for nodes, _ in self.trees]


class Trees(Learner):
    engine = "tree"
    takes_weights = True

    @classmethod
    def computes(cls, estimator: Any, training: Training) -> bool:
        # Invalid settings go to scikit-learn, which explains them.
        return (
            only_changes(estimator, _KINDS.get(training.task, ()), _SETTINGS)
            and estimator.criterion in _CRITERIA[training.task]
            and estimator.splitter in ("best", "random")
            and (estimator.max_depth is None or is_count(estimator.max_depth))
            and (estimator.max_leaf_nodes is None or is_count(estimator.max_leaf_nodes, 2))
            and (is_count(estimator.min_samples_leaf) or _is_share(estimator.min_samples_leaf))
            and (is_count(estimator.min_samples_split, 2) or _is_share(estimator.min_samples_split))
            and is_amount(estimator.min_impurity_decrease)
            and (
                estimator.max_features in (None, "sqrt", "log2", 1.0)
                or is_count(estimator.max_features)
                or _is_share(estimator.max_features)
            )
            and max(training.X.max(), -training.X.min()) <= _FLOAT32_MAX
        )

    def __init__(self, estimator: Any, training: Training) -> None:
        super().__init__(estimator, training)
        X, y = dense(training.X), training.y
        is_regression = training.task == "regression"
        self._order = np.arange(len(y)) if is_regression else np.argsort(y, kind="stable")
        values = _ordered_columns(X, self._order)
        ranks, crowded = np.zeros(values.shape, np.int32), np.zeros(len(values), bool)
        if estimator.splitter == "best":
            step = max(1, 2**18 // len(y))
            for block in (slice(start, start + step) for start in range(0, len(values), step)):
                _rank(values[block], np.argsort(values[block]), ranks[block], crowded[block])
        classes = np.zeros(len(y), np.int32) if is_regression else y[self._order].astype(np.int32)
        targets = y.astype(np.float64) if is_regression else np.empty(0)
        self._n_thresholds = np.where(crowded, len(y) + MOST_THRESHOLDS, ranks.max(axis=1))
        self._columns = Columns(values, ranks, crowded, classes, targets)
        # Whole-number weights are summed exactly, and twice as many at a time.
        whole = training.weights is None and not is_regression
        self._weights = training.row_weights[self._order].astype(np.int32 if whole else np.float64)

    def fit(self, members: Members) -> FittedTrees:
        tries_all = self.estimator.splitter == "best" and self.estimator.max_features in (None, 1.0)
        tries_all &= not is_count(self.estimator.max_features)  # 1 is one feature
        if tries_all:
            members, _ = members.distinct()
        weights = self._weights
        work = Workspace.for_size(len(weights), self.training.n_outputs, weights.dtype)
        trees = []
        for index, seed in enumerate(members.seeds):
            n_rows = len(weights)
            if members.counts is not None:
                weights = self._weights * members.counts[index][self._order]
                n_rows = int(np.count_nonzero(members.counts[index]))
            subspace = members.columns_of(index).copy()
            rules = self._rules(len(subspace), n_rows)
            bundles = _NO_BUNDLES
            if tries_all:
                subspace, bundles = bundle(self._columns.ranks, self._n_thresholds, subspace, seed)
            n_nodes, n_entries = grow(self._columns, bundles, rules, subspace, weights, seed, work)
            trees.append((_copied(work.nodes[:n_nodes]), _copied(work.entries[:n_entries])))
        return FittedTrees(trees, self.training.n_outputs)

    def _rules(self, n_columns: int, n_rows: int) -> Rules:
        settings = self.estimator
        min_leaf, min_split = (
            int(limit) if is_count(limit) else math.ceil(limit * n_rows)
            for limit in (settings.min_samples_leaf, settings.min_samples_split)
        )
        criterion = _CRITERIA[self.training.task][settings.criterion]
        nats = math.log(2) if criterion == ENTROPY else 1.0  # scikit-learn counts entropy in bits
        return Rules(
            criterion=criterion,
            random_thresholds=settings.splitter == "random",
            max_features=features_per_split(settings.max_features, n_columns),
            max_depth=int(settings.max_depth or n_rows),
            min_split=max(min_split, 2 * min_leaf),
            min_leaf=min_leaf,
            max_leaves=int(settings.max_leaf_nodes or 0),
            min_decrease=float(settings.min_impurity_decrease) * nats,
        )


def features_per_split(setting: Any, n_columns: int) -> int:
    """A tree's `max_features` as a count, rounded as scikit-learn rounds it."""
    if setting is None:
        return n_columns
    if isinstance(setting, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[setting](n_columns)))
    return int(setting) if is_count(setting) else max(1, int(setting * n_columns))


def _copied(records: np.ndarray) -> np.ndarray:
    return records.view(np.uint8).copy().view(records.dtype)  # NumPy would copy field by field


def _is_share(value: Any) -> bool:
    return isinstance(value, float) and 0 < value < 1


def _ordered_columns(X: np.ndarray, order: np.ndarray) -> np.ndarray:
    columns = np.empty(X.shape[::-1], np.float32)
    for start in range(0, len(order), 512):  # in blocks that stay in the cache
        columns[:, start : start + 512] = X[order[start : start + 512]].T
    return columns


@kernel
def _rank(values: np.ndarray, order: np.ndarray, ranks: np.ndarray, crowded: np.ndarray) -> None:
    """Number each column's distinct values, counting those within TIE_GAP as one.

    Where a chain of close values spans more than the gap, whether two are tied depends on the
    rows between them. Such a crowded column keeps every value apart, for each node to merge.
    """
    for column in range(len(values)):
        for gap in TIE_GAP, np.float32(0):
            rank = 0
            first = previous = values[column, order[column, 0]]
            for row in order[column]:
                value = values[column, row]
                if value > previous + gap:
                    rank, first = rank + 1, value
                crowded[column] |= value > first + gap
                ranks[column, row], previous = rank, value
            if not crowded[column]:
                break
