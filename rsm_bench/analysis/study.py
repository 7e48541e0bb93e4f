"""Open one or more results folders as one study."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsm_bench.analysis.merging import DATA_IDENTITY, clashes, model_clashes
from rsm_bench.errors import UserError
from rsm_bench.metrics import STANDARD, TASKS, Metric, Task
from rsm_bench.results import CELL, Results, read_results, scores_table

_SIZES = ["rows", "train_rows", "test_rows", "attributes", "classes", "redundancy"]
_SCORING = ["split", "metric", "pooled", "positive", "class_counts", "guess"]


@dataclass(frozen=True, eq=False)
class Study:
    """Merged results.

    Attributes
    ----------
    scores : one row per configuration and fold, as in `scores.csv`.
    datasets : one row per dataset, indexed by name: its task, family, source and sizes, and how it
        was split and scored.
    parts : the results it was merged from, with their manifests and configs.
    conflicts : the number of cells to which the parts give different scores.
    """

    scores: pd.DataFrame
    datasets: pd.DataFrame
    parts: list[Results]
    conflicts: int = 0

    @property
    def name(self) -> str:
        return " + ".join(dict.fromkeys(_name(part) for part in self.parts))

    @property
    def metrics(self) -> dict[str, Metric]:
        """The record of each metric that the scores have a column for."""
        return _metrics_of(self.parts)

    @property
    def tasks(self) -> list[Task]:
        present = set(self.scores["task"].unique())
        return [task for task in TASKS if task in present]


def load(*folders: Path | str) -> Study:
    """Read results folders and merge them."""
    return merge([read_results(folder) for folder in folders])


def merge(parts: list[Results]) -> Study:
    """Join results. A cell held twice counts once: the first that finished is kept."""
    if not parts:
        raise UserError("No results to analyse. Give at least one folder that a sweep wrote.")
    _refuse_clashes(parts)
    described = _described_datasets(parts)
    scores = pd.concat([_pooled_alike(part, described) for part in parts], ignore_index=True)
    conflicts = 0
    if len(parts) > 1:
        scores = scores_table(scores)
        conflicts = _count_conflicts(scores, list(_metrics_of(parts)))
        finished_first = scores.sort_values("status", key=lambda s: s != "ok", kind="stable")
        scores = finished_first.drop_duplicates(CELL).sort_index().reset_index(drop=True)
    return Study(scores, _dataset_table(described, scores), list(parts), conflicts)


def comparable(ours: Results, other: Results) -> Results:
    """`other` on the datasets and folds that it shares with `ours`.

    Learners that it ran on only some of those are left out, or they would narrow the ranking.
    So are those whose name stands for another model in `ours`.
    """
    datasets = {
        name: facts
        for name, facts in other.manifest["datasets"].items()
        if all(
            facts.get(key) == ours.manifest["datasets"].get(name, {}).get(key)
            for key in DATA_IDENTITY
        )
    }
    scores = other.scores[other.scores["dataset"].isin(datasets)]
    coverage = scores.groupby(["method", "learner"])["dataset"].transform("nunique")
    manifest = other.manifest | {"datasets": datasets}
    shared = Results(scores[coverage == len(datasets)], manifest, other.config)
    namesakes = sorted({clash.name for clash in model_clashes(ours, shared)})
    is_namesake = (shared.scores["method"] + "/" + shared.scores["learner"]).isin(namesakes)
    return Results(shared.scores[~is_namesake], manifest | {"namesakes": namesakes}, other.config)


def _name(part: Results) -> str:
    return str(part.manifest.get("name") or "study")


def _metrics_of(parts: list[Results]) -> dict[str, Metric]:
    return {name: metric for part in parts for name, metric in part.metrics.items()}


def _refuse_clashes(parts: list[Results]) -> None:
    for (i, first), (j, second) in combinations(enumerate(parts, start=1), 2):
        for clash in clashes(first, second):
            raise UserError(
                f"Cannot merge: {clash.name!r} has different {clash.what} in results {i} "
                f"({_name(first)}) and {j} ({_name(second)}). {clash.way_out}, "
                "or report them apart."
            )


def _described_datasets(parts: list[Results]) -> dict[str, dict[str, Any]]:
    """Where the parts differ, as in the metric, the first has its way."""
    described: dict[str, dict[str, Any]] = {}
    for part in parts:
        for name, facts in part.manifest.get("datasets", {}).items():
            known = described.get(name, {})
            pooled = known.get("pooled") or facts.get("pooled")
            described[name] = facts | known | {"pooled": pooled}
    return described


def _pooled_alike(part: Results, described: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """The scores, less those that format 1 took fold by fold where another part pools them."""
    datasets = part.manifest.get("datasets", {})
    unlike = [
        name for name in datasets if described[name]["pooled"] and not datasets[name].get("pooled")
    ]
    if not unlike:
        return part.scores
    scores = part.scores.copy()
    pooling = [name for name, metric in part.metrics.items() if metric.pools]
    scores.loc[scores["dataset"].isin(unlike), pooling] = np.nan
    return scores


def _count_conflicts(scores: pd.DataFrame, metrics: list[str]) -> int:
    finished = scores[scores["status"] == "ok"]
    repeated = finished[finished.duplicated(CELL, keep=False)].groupby(CELL)[metrics]
    same = np.isclose(repeated.min(), repeated.max(), rtol=1e-6, equal_nan=True)
    return int((~same).any(axis=1).sum())


def _dataset_table(described: dict[str, dict[str, Any]], scores: pd.DataFrame) -> pd.DataFrame:
    tasks = scores.drop_duplicates("dataset").set_index("dataset")["task"].sort_index()
    table = pd.DataFrame(
        [described.get(name, {}) for name in tasks.index],
        index=tasks.index,
        columns=["task", "family", "source", *_SIZES, *_SCORING, "digest"],
    ).astype(dict.fromkeys(_SIZES, float))
    usual = tasks.map({task: names[0] for task, names in STANDARD.items()})
    table["metric"] = table["metric"].astype(object).fillna(usual)
    table["pooled"] = table["pooled"].eq(True)
    for name in "class_counts", "guess":
        table[name] = [facts if isinstance(facts, dict) else {} for facts in table[name]]
    families = [described.get(name, {}).get("family") or name for name in tasks.index]
    return table.assign(task=tasks, family=_join_copies(families, list(table["digest"])))


def _join_copies(families: list[str], digests: list[Any]) -> list[str]:
    """The same data under two names is one piece of evidence, not two."""
    owners: dict[str, int] = {}
    for position, digest in enumerate(digests):
        if isinstance(digest, str) and digest:
            copy, original = families[position], families[owners.setdefault(digest, position)]
            families = [original if family == copy else family for family in families]
    return families
