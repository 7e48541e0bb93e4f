"""Bring the manifest of an older results format up to date, in memory. Scores stay as they are."""

from typing import Any

import pandas as pd
import yaml

from rsm_bench.manifest import AxisValues, ModelIdentity, Models, axis_values
from rsm_bench.metrics import STANDARD
from rsm_bench.sizes import Count, Each, Range, Replace, Rule, Share, Size

_REPLACES: dict[str, Replace] = {"false": False, "true": True, "matched": "matched"}


def from_format_1(manifest: dict[str, Any], scores: pd.DataFrame, config: str) -> dict[str, Any]:
    """Format 1 led with each task's first metric, pooled nothing, and knew a model by one hash."""
    settings = yaml.safe_load(config) or {}
    datasets = {
        name: facts | {"metric": STANDARD[facts["task"]][0], "pooled": False}
        for name, facts in manifest.get("datasets", {}).items()
    }
    tried = scores[["task", "method", "learner"]].drop_duplicates()
    n_tasks = tried.groupby(["method", "learner"])["task"].transform("size")
    models: Models = {}
    for (task, method, learner), count in zip(tried.to_numpy(), n_tasks, strict=True):
        name, definition = f"{method}/{learner}", settings.get("methods", {}).get(method, {})
        model: ModelIdentity = {
            "method": {key: value for key, value in definition.items() if key != "description"},
            "preprocess": None,
        }
        if count == 1 and name in manifest.get("models", {}):  # else it is one task's, unnamed
            model["learner"] = manifest["models"][name]
        if task == "detection":
            model["normalize"] = settings.get("normalize", True)
        models.setdefault(task, {})[name] = model
    return manifest | {"datasets": datasets, "models": models, "metrics": {}, "axes": _axes(scores)}


def _axes(scores: pd.DataFrame) -> AxisValues:
    """Format 1 kept only the labels, so the values are read back from them."""
    return axis_values(
        map(_size, scores["ratio"].unique()),
        [_REPLACES[label] for label in scores["replace"].unique()],
        map(_size, scores["rows"].unique()),
    )


def _size(label: str, is_counted: bool = False) -> Size:
    if label.startswith(("d=", "n=")):
        return _size(label[2:], is_counted=True)
    if "/" in label:
        return Each(tuple(_size(part, is_counted) for part in label.split("/")))
    if ".." in label:
        low, high = label.split("..", 1)
        return Range(_size(low, is_counted), _size(high, is_counted))
    if label.isalpha():
        return Rule(label)
    if is_counted or float(label) > 1:  # a range of row counts has no prefix
        return Count(int(label))
    return Share(float(label))
