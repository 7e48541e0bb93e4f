"""Bring the manifest of an older results format up to date, in memory. Scores stay as they are."""

from typing import Any

import pandas as pd
import yaml

from rsm_bench.metrics import STANDARD


def from_format_1(manifest: dict[str, Any], scores: pd.DataFrame, config: str) -> dict[str, Any]:
    """Format 1 led with each task's first metric, pooled nothing, and knew a model by one hash."""
    settings = yaml.safe_load(config) or {}
    datasets = {
        name: facts | {"metric": STANDARD[facts["task"]][0], "pooled": False}
        for name, facts in manifest.get("datasets", {}).items()
    }
    contenders = scores[["task", "method", "learner"]].drop_duplicates()
    n_tasks = contenders.groupby(["method", "learner"])["task"].transform("size")
    models: dict[str, dict[str, Any]] = {}
    for (task, method, learner), count in zip(contenders.to_numpy(), n_tasks, strict=True):
        name, definition = f"{method}/{learner}", settings.get("methods", {}).get(method, {})
        model = {
            "method": {key: value for key, value in definition.items() if key != "description"},
            "preprocess": None,
        }
        if count == 1 and name in manifest.get("models", {}):  # else it is one task's, unnamed
            model["learner"] = manifest["models"][name]
        if task == "detection":
            model["normalize"] = settings.get("normalize", True)
        models.setdefault(task, {})[name] = model
    return manifest | {"datasets": datasets, "models": models, "metrics": {}}
