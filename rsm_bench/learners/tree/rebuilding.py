"""Turn a grown tree into scikit-learn's. What its inner nodes hold follows from the leaves."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr
from sklearn.base import is_classifier

from rsm_bench.learners.base import Blueprint
from rsm_bench.learners.tree.float64 import IN_FLOAT64
from rsm_bench.learners.units import Units

_NO_CHILD, _UNDEFINED = -1, -2  # how scikit-learn marks a leaf's children, and its split
_COARSEST_STEP = 2.0**-17  # of a column's range, between the float32 values at a threshold


class Measures(NamedTuple):
    """What weights and targets were multiplied by, and each training column's extremes."""

    weight_unit: float
    target_unit: float
    lows: np.ndarray
    highs: np.ndarray


class _Contents(NamedTuple):
    """What each node's training rows come to."""

    n_rows: np.ndarray
    weights: np.ndarray
    values: np.ndarray  # each class's share of the weight, or the mean target
    variances: np.ndarray  # of a regression's targets


def rebuilt_tree(
    nodes: np.ndarray, entries: np.ndarray, n_outputs: int, measures: Measures, blueprint: Blueprint
) -> Any:
    """A fitted scikit-learn tree with these `nodes` and leaf `entries`; see `growth`."""
    is_split = nodes["n_entries"] == 0
    left = nodes["left"][is_split]
    position_of = {column: place for place, column in enumerate(blueprint.columns.tolist())}
    features = np.array([position_of[column] for column in nodes["column"][is_split]], np.intp)
    thresholds = blueprint.units.take(features).restore(nodes["threshold"][is_split])
    kind = type(blueprint.estimator)
    if _suits_float32(features, thresholds, measures, blueprint):
        thresholds = thresholds.astype(np.float32)  # so no value is rounded past its threshold
    else:
        kind = IN_FLOAT64[kind]

    # A fit on constants sets every attribute, and leaves only the nodes to replace. With one row
    # to a class, scikit-learn would warn that the labels look like a regression's.
    model = kind(**blueprint.estimator.get_params())
    labels = np.zeros(2) if blueprint.classes is None else blueprint.labels.repeat(2)
    model.fit(np.zeros((len(labels), len(blueprint.columns))), labels)
    tree_class, arguments, state = model.tree_.__reduce__()
    levels = _splits_by_depth(nodes)
    contents = _leaf_contents(nodes, entries, n_outputs, measures, blueprint.target_units)
    for parents in reversed(levels):
        _merge_children(contents, parents, nodes["left"][parents])

    table = np.zeros(len(nodes), state["nodes"].dtype)
    table["left_child"] = table["right_child"] = _NO_CHILD
    table["feature"] = table["threshold"] = _UNDEFINED
    table["left_child"][is_split], table["right_child"][is_split] = left, left + 1
    table["feature"][is_split], table["threshold"][is_split] = features, thresholds
    table["missing_go_to_left"][is_split] = contents.n_rows[left] > contents.n_rows[left + 1]
    table["n_node_samples"], table["weighted_n_node_samples"] = contents.n_rows, contents.weights
    table["impurity"] = _impurities(model, contents)
    values = contents.values.reshape(len(nodes), 1, n_outputs)
    state.update(max_depth=len(levels), node_count=len(nodes), nodes=table, values=values)
    model.tree_ = tree_class(*arguments)  # only a tree without nodes makes room for new ones
    model.tree_.__setstate__(state)
    return model


def _suits_float32(
    features: np.ndarray, thresholds: np.ndarray, measures: Measures, blueprint: Blueprint
) -> bool:
    lows = blueprint.units.restore(measures.lows[blueprint.columns])
    highs = blueprint.units.restore(measures.highs[blueprint.columns])
    if max(-lows.min(), highs.max()) > float(np.finfo(np.float32).max):
        return False
    steps = np.spacing(np.abs(thresholds).astype(np.float32))
    return bool((steps <= _COARSEST_STEP * (highs - lows)[features]).all())


def _splits_by_depth(nodes: np.ndarray) -> list[np.ndarray]:
    levels, level = [], np.zeros(1, np.intp)
    while len(splits := level[nodes["n_entries"][level] == 0]):
        levels.append(splits)
        level = np.concatenate([nodes["left"][splits], nodes["left"][splits] + 1])
    return levels


def _leaf_contents(
    nodes: np.ndarray,
    entries: np.ndarray,
    n_outputs: int,
    measures: Measures,
    target_units: Units | None,
) -> _Contents:
    leaves = np.repeat(np.arange(len(nodes)), nodes["n_entries"])  # each entry's
    n_rows, weights = np.zeros(len(nodes), np.intp), np.zeros(len(nodes))
    values, variances = np.zeros((len(nodes), n_outputs)), np.zeros(len(nodes))
    n_rows[leaves], weights[leaves] = entries["n_rows"], entries["weight"] / measures.weight_unit
    values[leaves, entries["output"]] = entries["value"]
    deviations = np.sqrt(nodes["gain"][leaves]) / measures.target_unit
    if target_units:
        values, deviations = target_units.restore(values), deviations * target_units.scales
    with np.errstate(over="ignore"):
        variances[leaves] = deviations**2
    return _Contents(n_rows, weights, values, variances)


def _merge_children(contents: _Contents, parents: np.ndarray, left: np.ndarray) -> None:
    n_rows, weights, values, variances = contents
    children = np.array([left, left + 1])
    n_rows[parents], weights[parents] = n_rows[children].sum(axis=0), weights[children].sum(axis=0)
    shares = weights[children] / weights[parents]
    values[parents] = (shares[..., None] * values[children]).sum(axis=0)
    with np.errstate(over="ignore"):
        between = (values[children, 0] - values[parents, 0]) ** 2
        variances[parents] = (shares * (variances[children] + between)).sum(axis=0)


def _impurities(model: Any, contents: _Contents) -> np.ndarray:
    if not is_classifier(model):
        return contents.variances
    if model.criterion == "gini":
        return 1 - (contents.values**2).sum(axis=1)
    return entr(contents.values).sum(axis=1) / np.log(2)
