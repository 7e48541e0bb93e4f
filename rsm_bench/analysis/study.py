"""Open one or more results folders as one study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsm_bench.errors import UserError
from rsm_bench.results import CELL, METRICS, Results, read_results

_FACTS = ["rows", "train_rows", "test_rows", "attributes", "classes", "redundancy"]
_IDENTITY = {"digest": "data", "folds_digest": "folds", "task": "tasks"}


@dataclass(frozen=True, eq=False)
class Study:
    """Merged results.

    Attributes
    ----------
    scores : one row per configuration and fold, as in `scores.csv`.
    datasets : one row per dataset, indexed by name: its task, family, source and sizes.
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
    def tasks(self) -> list[str]:
        present = set(self.scores["task"].unique())
        return [task for task in METRICS if task in present]


def load(*folders: Path | str) -> Study:
    """Read results folders and merge them."""
    return merge([read_results(folder) for folder in folders])


def merge(parts: list[Results]) -> Study:
    """Join results. A cell held twice counts once: the first that finished is kept."""
    if not parts:
        raise UserError("No results to analyse. Give at least one folder that a sweep wrote.")
    described = _described_datasets(parts)
    scores = pd.concat([part.scores for part in parts], ignore_index=True)
    conflicts = 0
    if len(parts) > 1:
        conflicts = _count_conflicts(scores)
        finished_first = scores.sort_values("status", key=lambda s: s != "ok", kind="stable")
        scores = finished_first.drop_duplicates(CELL).sort_index().reset_index(drop=True)
    return Study(scores, _dataset_table(described, scores), list(parts), conflicts)


def comparable(ours: Results, other: Results) -> Results:
    """`other` on the datasets and folds that it shares with `ours`.

    Learners that it ran on only some of those are left out, or they would narrow the ranking.
    """
    datasets = {
        name: facts
        for name, facts in other.manifest["datasets"].items()
        if all(facts[key] == ours.manifest["datasets"].get(name, {}).get(key) for key in _IDENTITY)
    }
    scores = other.scores[other.scores["dataset"].isin(datasets)]
    coverage = scores.groupby(["method", "learner"])["dataset"].transform("nunique")
    manifest = other.manifest | {"datasets": datasets}
    return Results(scores[coverage == len(datasets)], manifest, other.config)


def _name(part: Results) -> str:
    return str(part.manifest.get("name") or "study")


def _described_datasets(parts: list[Results]) -> dict[str, dict[str, Any]]:
    described: dict[str, dict[str, Any]] = {}
    origin: dict[str, int] = {}
    for position, part in enumerate(parts):
        for name, facts in part.manifest.get("datasets", {}).items():
            known, first = described.setdefault(name, facts), origin.setdefault(name, position)
            for key, what in _IDENTITY.items():
                if known.get(key) != facts.get(key):
                    raise UserError(
                        f"Cannot merge: {name!r} has different {what} in results {first + 1} "
                        f"({_name(parts[first])}) and {position + 1} ({_name(part)}). Run both on "
                        "the same data with the same seed and cv settings, or report them apart."
                    )
    return described


def _count_conflicts(scores: pd.DataFrame) -> int:
    finished = scores[scores["status"] == "ok"]
    metrics = list({metric for names in METRICS.values() for metric in names})
    repeated = finished[finished.duplicated(CELL, keep=False)].groupby(CELL)[metrics]
    same = np.isclose(repeated.min(), repeated.max(), rtol=1e-6, equal_nan=True)
    return int((~same).any(axis=1).sum())


def _dataset_table(described: dict[str, dict[str, Any]], scores: pd.DataFrame) -> pd.DataFrame:
    tasks = scores.drop_duplicates("dataset").set_index("dataset")["task"].sort_index()
    table = pd.DataFrame(
        [described.get(name, {}) for name in tasks.index],
        index=tasks.index,
        columns=["task", "family", "source", *_FACTS, "digest"],
    ).astype(dict.fromkeys(_FACTS, float))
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
