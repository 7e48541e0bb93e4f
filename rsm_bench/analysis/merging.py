"""What must agree before two results can be pooled: one name means one thing."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import pandas as pd

from rsm_bench.manifest import ModelIdentity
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

    subject: Literal["dataset", "metric", "model", "search"]  # a search is a model's tuning
    name: str
    what: str
    way_out: str
    task: str = ""  # of a model or search


def clashes(first: Results, second: Results, *, with_failed: bool = False) -> Iterator[Clash]:
    """Every clash, those of datasets first. A model that only failed counts `with_failed`."""
    yield from _dataset_clashes(first, second)
    for name, facts in first.manifest["metrics"].items():
        if second.manifest["metrics"].get(name, facts)["code"] != facts["code"]:
            yield Clash("metric", name, "code", "Give one of the metrics another name")
    yield from model_clashes(first, second, with_failed=with_failed)


def _dataset_clashes(first: Results, second: Results) -> Iterator[Clash]:
    ours, theirs = first.manifest["datasets"], second.manifest["datasets"]
    reads_positive = any(
        metric.needs_positive and _has_class_scores(first, name) and _has_class_scores(second, name)
        for name, metric in BUILT_IN.items()
    )
    way_out = "Run both on the same data with the same seed, cv settings and feature groups"
    for name in (name for name in ours if name in theirs):
        for key, what in DATA_IDENTITY.items():
            if ours[name].get(key) != theirs[name].get(key):
                yield Clash("dataset", name, what, way_out)
        if reads_positive and ours[name].get("positive") != theirs[name].get("positive"):
            yield Clash("dataset", name, "positive classes", "Run both with the same positive=")


def _has_class_scores(results: Results, metric: str) -> bool:
    scores = results.scores
    return metric in scores and scores.loc[scores["task"] == "classification", metric].notna().any()


def model_clashes(first: Results, second: Results, *, with_failed: bool = False) -> Iterator[Clash]:
    """The names, as "method/learner", that stand for different models."""
    statuses = ["ok", "failed", "timeout"] if with_failed else ["ok"]
    for task, name in _shared_models(first.scores, second.scores, statuses):
        ours, theirs = _model(first, task, name), _model(second, task, name)
        for key in sorted(ours.keys() & theirs.keys()):
            if ours.get(key) != theirs.get(key):
                way_out = "Run one of them again under another name"
                yield Clash("model", name, _MODEL_PARTS.get(key, key), way_out, task)
    our_rules, their_rules = (part.manifest.get("combiners", {}) for part in (first, second))
    for rule in (
        rule for rule in our_rules if their_rules.get(rule, our_rules[rule]) != our_rules[rule]
    ):
        voted = [part.scores[part.scores["voting"] == rule] for part in (first, second)]
        for task, name in _shared_models(voted[0], voted[1], statuses):
            yield Clash("model", name, f"combiners called {rule!r}", "Rename one of them", task)
    if _choose_differently(first, second):
        searches = [part.scores[part.scores["search_seconds"] > 0] for part in (first, second)]
        for task, name in _shared_models(searches[0], searches[1], statuses):
            way_out = "Run both with the same metric="
            yield Clash("search", name, "metrics to choose by", way_out, task)


def model_keys(scores: pd.DataFrame) -> pd.Series:
    """Each row's "method/learner", by which the manifest knows its model."""
    return scores["method"] + "/" + scores["learner"]


def _shared_models(
    first: pd.DataFrame, second: pd.DataFrame, statuses: list[str]
) -> list[tuple[str, str]]:
    """The task and name of each model that has one of `statuses` in both tables."""

    def models(scores: pd.DataFrame) -> set[tuple[str, str]]:
        rows = scores.loc[scores["status"].isin(statuses), ["task", "method", "learner"]]
        distinct = rows.drop_duplicates()
        return set(zip(distinct["task"], model_keys(distinct), strict=True))

    return sorted(models(first) & models(second))


def _model(results: Results, task: str, name: str) -> ModelIdentity:
    return results.manifest["models"].get(task, {}).get(name, {})


def _choose_differently(first: Results, second: Results) -> bool:
    """Whether a dataset that both have got different metrics, or each named a metric of its own."""
    ours, theirs = (part.manifest["datasets"] for part in (first, second))
    if any(ours[name].get("metric") != theirs[name].get("metric") for name in ours.keys() & theirs):
        return True
    settings = {part.manifest.get("metric", AUTO) for part in (first, second)}
    usual = {AUTO, *(names[0] for names in STANDARD.values())}
    return len(settings) > 1 and not settings <= usual
