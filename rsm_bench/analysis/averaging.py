"""From a row for each fold to one score per dataset and configuration."""

import numpy as np
import pandas as pd

from rsm_bench.analysis.points import Scale
from rsm_bench.results import CONFIGURATION, DIAGNOSTICS, ROW_KEY, TIMES
from rsm_bench.sizes import ALL, HALF, Share, Size, is_fixed, label


def with_drawable(rows: pd.DataFrame, attributes: pd.Series) -> pd.DataFrame:
    """With D for every row. One that does not state it drew from its dataset's `attributes`."""
    stated = rows["drawable"].astype(float)
    return rows.assign(drawable=stated.fillna(rows["dataset"].map(attributes)))


def label_half(rows: pd.DataFrame, sizes: dict[str, Size]) -> pd.DataFrame:
    """Make every row with d = max(1, D // 2) available under the ratio "half".

    A label that meets D/2 by chance, on only some of a model's datasets, does not make a
    headline out of those few. `sizes` holds the size behind each label.
    """
    asks_for_half = rows["ratio"].isin([label(HALF), label(Share(0.5))])
    has_fixed_size = rows["ratio"].isin([ratio for ratio, size in sizes.items() if is_fixed(size)])
    takes_a_ratio = (rows["ratio"] != label(ALL)) | (rows["method"] == "rsm")
    half = (rows["drawable"] // 2).clip(lower=1)
    meets_half = has_fixed_size & takes_a_ratio & (rows["d"].astype(float) == half)

    model = [rows["method"], rows["learner"]]
    meets_on_dataset = meets_half.groupby([*model, rows["dataset"]]).transform("any")
    meets_everywhere = meets_on_dataset.groupby(model).transform("all")
    model_has_half = meets_everywhere | asks_for_half.groupby(model).transform("any")

    halves = rows[asks_for_half | (meets_half & model_has_half)].assign(ratio=label(HALF))
    finished_first = halves.sort_values("status", key=lambda status: status != "ok", kind="stable")
    return pd.concat(
        [rows[~asks_for_half], finished_first.drop_duplicates(ROW_KEY)], ignore_index=True
    )


def average_folds(rows: pd.DataFrame, metric: Scale) -> pd.DataFrame:
    """Each configuration's score, with its other means, on the datasets where it has every fold.

    A mean over the folds that happened to finish is not comparable, so it gives no score.
    A fold on which the metric is undefined for every method is left out for all alike.
    """
    fold = [rows["dataset"], rows["repeat"], rows["fold"]]
    is_finished = rows["status"] == "ok"
    has_value = is_finished & np.isfinite(rows[metric.name])
    is_undefined = is_finished.groupby(fold).any() & ~has_value.groupby(fold).any()
    folds_needed = (~is_undefined).groupby(level="dataset").sum()

    measures = [metric.name, "d", "drawable", *DIAGNOSTICS, *TIMES]
    grouped = rows[has_value].astype({"d": float}).groupby(["dataset", *CONFIGURATION])[measures]
    means = grouped.mean().assign(folds=grouped.size()).reset_index()
    scores = means[means["folds"] == means["dataset"].map(folds_needed)].reset_index(drop=True)
    return scores.assign(
        points=metric.to_points(scores[metric.name], scores["dataset"]),
        method_seconds=scores["seconds"] + scores["search_seconds"].fillna(0),
    )
