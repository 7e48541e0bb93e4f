"""From scores on folds to one score per dataset and configuration."""

import numpy as np
import pandas as pd

from rsm_bench.analysis.points import Scale
from rsm_bench.analysis.settings import ALL, FIXED_SIZE, HALF
from rsm_bench.results import CELL, CONFIGURATION, DIAGNOSTICS, TIMES


def with_drawable(scores: pd.DataFrame, attributes: pd.Series) -> pd.DataFrame:
    """With D for every row. One that does not state it drew from its dataset's `attributes`."""
    stated = scores["drawable"].astype(float)
    return scores.assign(drawable=stated.fillna(scores["dataset"].map(attributes)))


def label_half(scores: pd.DataFrame) -> pd.DataFrame:
    """Make every cell with d = max(1, D // 2) available under the ratio "half".

    A label that meets D/2 by chance, on only some of a method's datasets, does not make a
    headline out of those few.
    """
    asked = scores["ratio"].isin([HALF, "0.5"])
    fixed = [ratio for ratio in scores["ratio"].unique() if FIXED_SIZE.fullmatch(ratio)]
    half = (scores["drawable"] // 2).clip(lower=1)
    equal = (
        scores["ratio"].isin(fixed)
        & ((scores["ratio"] != ALL) | (scores["method"] == "rsm"))
        & (scores["d"].astype(float) == half)
    )
    contender = [scores["method"], scores["learner"]]
    on_this_dataset = equal.groupby([*contender, scores["dataset"]]).transform("any")
    everywhere = on_this_dataset.groupby(contender).transform("all")
    wanted = everywhere | asked.groupby(contender).transform("any")
    halves = scores[asked | (equal & wanted)].assign(ratio=HALF)
    halves = halves.sort_values("status", key=lambda status: status != "ok", kind="stable")
    return pd.concat([scores[~asked], halves.drop_duplicates(CELL)], ignore_index=True)


def average_folds(scores: pd.DataFrame, metric: Scale) -> pd.DataFrame:
    """Fold means of the cells that are complete.

    A mean over the folds that happened to finish is not comparable, so such a cell is left out.
    A fold on which the metric is undefined for every method is left out for all alike.
    """
    fold = [scores["dataset"], scores["repeat"], scores["fold"]]
    finished = scores["status"] == "ok"
    scored = finished & np.isfinite(scores[metric.name])
    undefined = finished.groupby(fold).any() & ~scored.groupby(fold).any()
    needed = (~undefined).groupby(level="dataset").sum()
    grouped = (
        scores[scored]
        .astype({"d": float})
        .groupby(["dataset", *CONFIGURATION])[[metric.name, "d", "drawable", *DIAGNOSTICS, *TIMES]]
    )
    cells = grouped.mean().assign(folds=grouped.size()).reset_index()
    cells = cells[cells["folds"] == cells["dataset"].map(needed)].reset_index(drop=True)
    return cells.assign(
        points=metric.to_points(cells[metric.name], cells["dataset"]),
        own_seconds=cells["seconds"] + cells["search_seconds"].fillna(0),
    )
