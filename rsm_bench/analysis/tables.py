"""The report's tables, as DataFrames."""

import numpy as np
import pandas as pd

from rsm_bench.analysis import lineup
from rsm_bench.analysis.field import Field, field_of
from rsm_bench.analysis.points import Scale
from rsm_bench.analysis.questions.findings import Answer, listed
from rsm_bench.analysis.questions.verdicts import verdicts_of
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import method_name
from rsm_bench.analysis.statistics.paired import MIN_DATASETS, holm
from rsm_bench.analysis.statistics.ranks import mean_ranks
from rsm_bench.analysis.study import Study
from rsm_bench.results import CONFIGURATION

_COUNTS = ["datasets", "families", "wins", "ties", "losses"]


def ranking(board: Scoreboard, field: Field | None = None) -> pd.DataFrame:
    """The main table: every method's headline on the datasets they share, best rank first."""
    field = field or field_of(board)
    ranks = mean_ranks(board.by_family(field.points)).sort_values(kind="stable")
    rows = [
        {
            "method": name,
            "mean rank": rank,
            board.metric.pooled_title: board.pooled(field.points[name]),
            "L": field.settings[name].L,
            "voting": ""
            if field.settings[name].method == "single"
            else field.settings[name].voting,
            "seconds": field.seconds(name),
            "datasets": len(field.points),
        }
        for name, rank in ranks.items()
    ]
    return pd.DataFrame(rows)


def pairwise(board: Scoreboard, field: Field | None = None) -> pd.DataFrame:
    """Every pair of the ranking, on all the datasets that both have: the better ranked's gain."""
    field = field or field_of(board)
    rows = []
    for (first, second), result in field.comparisons.items():
        spread = (result.low, result.high) if result.n >= MIN_DATASETS else (np.nan, np.nan)
        record = result.wins, result.ties, result.losses
        rows.append(
            (first, second, result.mean, *spread, *record, result.p_adjusted, result.verdict)
        )
    columns = ["first", "second", "gain", "low", "high", "wins", "ties", "losses"]
    table = pd.DataFrame(rows, columns=[*columns, "p (adjusted)", "verdict"])
    if board.posthoc == "nemenyi":
        table["p (Nemenyi)"] = [field.ranking.p.loc[pair] for pair in field.comparisons]
    return table


def findings(board: Scoreboard, answered: list[Answer] | None = None) -> pd.DataFrame:
    """The numbers behind each sentence of the answers."""
    table = pd.DataFrame(
        {"topic": answer.topic, "learner": f.learner, "claim": f.claim, "verdict": f.verdict}
        | f.numbers
        for answer in (verdicts_of(board).answers if answered is None else answered)
        for f in answer.findings
        if f.numbers
    )
    return table.astype({name: "Int64" for name in _COUNTS if name in table})


def per_dataset(board: Scoreboard) -> pd.DataFrame:
    """Each headline's mean over the folds of each dataset. Incomplete cells are NaN."""
    entrants = lineup.entrants(board)
    table = board.table(entrants.values(), board.metric.name).set_axis(list(entrants), axis=1)
    return table.reset_index(allow_duplicates=True)


def per_metric(board: Scoreboard, field: Field | None = None) -> pd.DataFrame:
    """The ranking's methods on every stored metric. One that lacks a dataset has NaN."""
    field = field or field_of(board)
    table = {}
    for name, metric in board.study.metrics.items():
        if board.folds[name].notna().any():
            scale = Scale.of(metric)
            points = board.points_on(scale, field.settings).loc[field.points.index]
            table[metric.title] = scale.from_points(board.by_family(points).mean()).where(
                points.notna().all()
            )
    return pd.DataFrame(table).rename_axis("method").reset_index(allow_duplicates=True)


def per_ratio(board: Scoreboard) -> pd.DataFrame:
    """RSM's score on each dataset at every size that the oracle can pick from."""
    parts = []
    for learner in lineup.learners(board):
        choices = lineup.oracle_choices(board, lineup.rsm_headline(board, learner))
        grid = sorted(
            choices, key=lambda setting: (not setting.has_fixed_size, board.share(setting))
        )
        if len(grid) > 1:
            scores = board.table(grid, board.metric.name).dropna(how="all")
            scores = scores.set_axis([setting.size for setting in grid], axis=1)
            parts.append(pd.concat({learner: scores}, names=["learner"]).swaplevel())
    return pd.concat(parts).reset_index() if parts else pd.DataFrame()


def within_datasets(board: Scoreboard) -> pd.DataFrame:
    """RSM against each baseline by the corrected t-test, with Holm within each dataset."""
    rows = [
        (dataset, learner, method_name(method), pair[0].L, *estimate)
        for learner in lineup.learners(board)
        for method, pair in lineup.baselines(board, lineup.rsm_headline(board, learner)).items()
        for dataset, estimate in board.fold_tests(*pair).items()
    ]
    columns = ["dataset", "learner", "RSM against", "L", "gain", "low", "high", "p"]
    table = pd.DataFrame(rows, columns=columns).sort_values("dataset", kind="stable")
    table["p (Holm)"] = table.groupby("dataset")["p"].transform(holm)
    return table.reset_index(drop=True)


def configurations(board: Scoreboard) -> pd.DataFrame:
    """Every configuration, pooled over the datasets on which it is complete."""
    cells = board.cells.assign(family=board.cells["dataset"].map(board.datasets["family"]))
    by_family = cells.groupby([*CONFIGURATION, "family"])["points"].mean()
    grouped = cells.groupby(CONFIGURATION)
    table = pd.DataFrame(
        {
            board.metric.pooled_title: board.metric.from_points(
                by_family.groupby(CONFIGURATION).mean()
            ),
            "distinct features": grouped["distinct_features"].mean(),
            "seconds": grouped["own_seconds"].median(),
            "shared seconds": grouped["shared_seconds"].median(),
            "datasets": grouped.size(),
        }
    )
    return table.loc[[tuple(setting) for setting in board.settings]].reset_index()


def datasets(study: Study) -> pd.DataFrame:
    """The datasets with their sizes, splits, headline metrics, families and sources."""
    folds = study.scores[["dataset", "repeat", "fold"]].drop_duplicates()["dataset"].value_counts()
    sizes = ["rows", "attributes", "classes"]
    table = study.datasets.assign(folds=folds).astype(dict.fromkeys(sizes, "Int64"))
    table["class counts"] = [
        listed((f"{name} ({count:,})" for name, count in counts.items()), 6) or None
        for counts in table["class_counts"]
    ]
    guesses = zip(table["guess"], table["metric"], strict=True)
    table["guess"] = [guess.get(metric, np.nan) for guess, metric in guesses]
    described = ["class counts", "metric", "guess", "redundancy", "folds", "split"]
    return table[["task", *sizes, *described, "family", "source"]].reset_index()


def unfinished(study: Study) -> pd.DataFrame:
    """Every failed, timed-out, skipped or missing cell; cells that share a cause share a row."""
    cause = ["dataset", "status", "reason", "method", "learner", "ratio", "replace", "rows"]
    spanned = ["voting", "L", "repeat", "fold"]
    cells = pd.concat([study.scores[study.scores["status"] != "ok"], _missing_folds(study.scores)])
    spans: dict[tuple[str, ...], list[tuple[object, ...]]] = {}
    for row in cells[cause + spanned].itertuples(index=False, name=None):
        spans.setdefault(row[: len(cause)], []).append(row[len(cause) :])
    rows = [
        (*key, *(", ".join(map(str, sorted(set(v)))) for v in zip(*span, strict=True)), len(span))
        for key, span in spans.items()
    ]
    table = pd.DataFrame(rows, columns=[*cause, *spanned, "cells"])
    return table.sort_values(["status", "dataset"], kind="stable", ignore_index=True)


def causes(study: Study) -> pd.DataFrame:
    """Why cells have no score: one row for each status and reason."""
    grouped = unfinished(study).groupby(["status", "reason"])
    names = grouped[["method", "learner", "dataset"]].agg(lambda names: listed(names.unique(), 3))
    return names.assign(cells=grouped["cells"].sum()).reset_index()


def _missing_folds(scores: pd.DataFrame) -> pd.DataFrame:
    """The folds that an interrupted sweep never reached, of the configurations it had begun."""
    cell = ["dataset", *CONFIGURATION]
    folds = scores[["dataset", "repeat", "fold"]].drop_duplicates()
    begun = scores.groupby(cell).size().reset_index(name="stored")
    needed = folds["dataset"].value_counts().reindex(begun["dataset"]).to_numpy()
    short = begun[begun["stored"] < needed]
    expected = short[cell].merge(folds, on="dataset")
    found = expected.merge(scores[[*expected.columns, "status"]], how="left")
    return found[found["status"].isna()].assign(status="missing", reason="not run")


def unloaded(study: Study) -> pd.DataFrame:
    """The data sources that could not be loaded."""
    problems = [problem for part in study.parts for problem in part.manifest.get("problems", [])]
    return pd.DataFrame(problems, columns=["source", "message"]).drop_duplicates()
