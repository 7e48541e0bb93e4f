"""What must agree before two results can be pooled: one name means one thing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from rsm_bench.metrics import AUTO, BUILT_IN, STANDARD
from rsm_bench.results import Results

DATA_IDENTITY = {
    "digest": "data",
    "folds_digest": "folds",
    "task": "tasks",
    "drawing_digest": "feature groups",
}
_MODEL_PARTS = {
    "learner": "learners",
    "method": "definitions",
    "normalize": "values of normalize",
    "preprocess": "preprocessing",
}


class Clash(NamedTuple):
    """Something that two results both call `name`, and in `what` they differ."""

    name: str
    what: str
    way_out: str


def clashes(first: Results, second: Results) -> Iterator[Clash]:
    ours, theirs = (part.manifest.get("datasets", {}) for part in (first, second))
    reads_positive = any(
        BUILT_IN[name].needs_positive
        and _has_class_scores(first, name)
        and _has_class_scores(second, name)
        for name in BUILT_IN
    )
    for name in (name for name in ours if name in theirs):
        for key, what in DATA_IDENTITY.items():
            if ours[name].get(key) != theirs[name].get(key):
                yield Clash(
                    name,
                    what,
                    "Run both on the same data with the same seed, cv settings and feature groups",
                )
        if reads_positive and ours[name].get("positive") != theirs[name].get("positive"):
            yield Clash(name, "positive classes", "Run both with the same positive=")
    for name, facts in first.manifest.get("metrics", {}).items():
        if second.manifest.get("metrics", {}).get(name, facts)["code"] != facts["code"]:
            yield Clash(name, "code", "Give one of the metrics another name")
    yield from model_clashes(first, second)


def _has_class_scores(results: Results, metric: str) -> bool:
    scores = results.scores
    return metric in scores and scores.loc[scores["task"] == "classification", metric].notna().any()


def model_clashes(first: Results, second: Results) -> Iterator[Clash]:
    """The contenders, as "method/learner", that stand for different models."""
    for task, name in sorted(_contenders(first.scores) & _contenders(second.scores)):
        ours, theirs = (_model(part, task, name) for part in (first, second))
        for key in sorted(ours.keys() & theirs.keys()):
            if ours[key] != theirs[key]:
                yield Clash(name, _MODEL_PARTS[key], "Run one of them again under another name")
    if _choose_differently(first, second):
        searching = [part.scores[part.scores["search_seconds"] > 0] for part in (first, second)]
        for _, name in sorted(_contenders(searching[0]) & _contenders(searching[1])):
            yield Clash(name, "metrics to choose by", "Run both with the same metric=")


def _contenders(scores: pd.DataFrame) -> set[tuple[str, str]]:
    finished = scores.loc[scores["status"] == "ok", ["task", "method", "learner"]].drop_duplicates()
    return {(task, f"{method}/{learner}") for task, method, learner in finished.to_numpy()}


def _model(results: Results, task: str, name: str) -> dict[str, Any]:
    return results.manifest.get("models", {}).get(task, {}).get(name, {})


def _choose_differently(first: Results, second: Results) -> bool:
    """Whether a dataset that both have got different metrics, or each named a metric of its own."""
    ours, theirs = (part.manifest.get("datasets", {}) for part in (first, second))
    if any(ours[name].get("metric") != theirs[name].get("metric") for name in ours.keys() & theirs):
        return True
    settings = {part.manifest.get("metric", AUTO) for part in (first, second)}
    usual = {AUTO, *(names[0] for names in STANDARD.values())}
    return len(settings) > 1 and not settings <= usual
