"""Decision trees and extra-trees that share their rank-encoded columns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import tree

from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.base import (
    Blueprint,
    Fitted,
    Learner,
    Members,
    Queries,
    Training,
    Workload,
    dense,
    is_amount,
    is_count,
    only_changes,
)
from rsm_bench.learners.tree.bundles import Bundles, bundle
from rsm_bench.learners.tree.growth import Columns, Rules, Workspace, grow, walk
from rsm_bench.learners.tree.rebuilding import Measures, rebuilt_tree
from rsm_bench.learners.tree.splits import ENTROPY, GINI, SQUARED_ERROR
from rsm_bench.learners.units import column_ranges, power_of_two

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
_TARGET_EXPONENT = 440  # large, so that small gaps keep a square beside a huge one
_LIGHTEST = 1e-100  # of the heaviest row's weight


@dataclass(frozen=True)
class FittedTrees(Fitted):
    trees: list[tuple[np.ndarray, np.ndarray]]  # nodes and leaf entries
    n_outputs: int
    measures: Measures

    restores_units = True

    def apply(self, queries: Queries, start: int, stop: int) -> np.ndarray:
        outputs = np.zeros((stop - start, self.n_outputs, queries.n_rows))
        for (nodes, entries), output in zip(self.trees[start:stop], outputs, strict=True):
            walk(nodes, entries, queries.columns(np.float64), output)
        return outputs

    def importances(self, n_columns: int) -> list[np.ndarray]:
        splits = (nodes[nodes["n_entries"] == 0] for nodes, _ in self.trees)
        return [np.bincount(nodes["column"], nodes["gain"], n_columns) for nodes in splits]

    def as_estimator(self, member: int, blueprint: Blueprint) -> Any:
        nodes, entries = self.trees[member]
        return rebuilt_tree(nodes, entries, self.n_outputs, self.measures, blueprint)


class Trees(Learner):
    engine = "tree"
    takes_weights = takes_any_units = fits_idle_members = True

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
        )

    @classmethod
    def nanoseconds(cls, estimator: Any, work: Workload) -> float:
        n_tried = work.n_features
        if estimator.max_features == "sqrt":
            n_tried = math.sqrt(n_tried)
        per_row = math.log2(work.n_rows) * (n_tried + 3) * (1 + min(work.n_classes, 40) / 20)
        return work.n_rows * per_row

    def __init__(self, estimator: Any, training: Training) -> None:
        super().__init__(estimator, training)
        X, y = dense(training.X), training.y
        is_regression = training.task == "regression"
        self._order = np.arange(len(y)) if is_regression else np.argsort(y, kind="stable")
        values = _ordered_columns(X, self._order)
        ranks = np.zeros(values.shape, np.int32)
        if estimator.splitter == "best":
            step = max(1, 2**18 // len(y))
            for block in (slice(start, start + step) for start in range(0, len(values), step)):
                _rank(values[block], np.argsort(values[block]), ranks[block])
        classes = np.zeros(len(y), np.int32) if is_regression else y[self._order].astype(np.int32)
        targets, unit = np.empty(0), 1.0
        if is_regression:
            unit = float(power_of_two(np.abs(y).max(), _TARGET_EXPONENT))
            targets = y * unit
        nominal = np.zeros(len(values), bool) if training.nominal is None else training.nominal
        self._n_thresholds = ranks.max(axis=1).astype(np.int64)
        self._columns = Columns(values, ranks, nominal, classes, targets, unit)
        weights = training.row_weights[self._order]
        weight_unit = 1.0
        if training.weights is None and not is_regression:
            self._weights = weights.astype(np.int32)  # summed exactly, and twice as many at a time
        else:
            weight_unit = float(power_of_two(weights.max()))
            self._weights = np.maximum(weights * weight_unit, _LIGHTEST)
        self._measures = Measures(weight_unit, unit, *column_ranges(X))

    def fit(self, members: Members) -> FittedTrees:
        max_features = self.estimator.max_features
        has_no_limit = max_features in (None, 1.0) and not is_count(max_features)  # 1 is a count
        tries_all = has_no_limit and self.estimator.splitter == "best"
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
        return FittedTrees(trees, self.training.n_outputs, self._measures)

    def _rules(self, n_columns: int, n_rows: int) -> Rules:
        settings = self.estimator
        min_leaf, min_split = (
            int(limit) if is_count(limit) else math.ceil(limit * n_rows)
            for limit in (settings.min_samples_leaf, settings.min_samples_split)
        )
        criterion = _CRITERIA[self.training.task][settings.criterion]
        nats = math.log(2) if criterion == ENTROPY else 1.0  # scikit-learn counts entropy in bits
        unit = self._columns.target_unit
        return Rules(
            criterion=criterion,
            random_thresholds=settings.splitter == "random",
            max_features=features_per_split(settings.max_features, n_columns),
            max_depth=int(settings.max_depth or n_rows),
            min_split=max(min_split, 2 * min_leaf),
            min_leaf=min_leaf,
            max_leaves=int(settings.max_leaf_nodes or 0),
            min_decrease=float(settings.min_impurity_decrease) * nats * unit * unit,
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
    columns = np.empty(X.shape[::-1])
    for start in range(0, len(order), 512):  # in blocks that stay in the cache
        columns[:, start : start + 512] = X[order[start : start + 512]].T
    return columns


@kernel
def _rank(values: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    """Number each column's distinct values. However close two are, a split can part them."""
    for column in range(len(values)):
        rank, previous = 0, values[column, order[column, 0]]
        for row in order[column]:
            rank += values[column, row] > previous
            ranks[column, row], previous = rank, values[column, row]
