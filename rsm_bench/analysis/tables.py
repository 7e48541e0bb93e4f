"""The report's tables, as DataFrames."""

import numpy as np
import pandas as pd

from rsm_bench.analysis import lineup
from rsm_bench.analysis.points import Scale
from rsm_bench.analysis.questions.findings import Answer, listed
from rsm_bench.analysis.questions.verdicts import verdicts_of
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import method_name
from rsm_bench.analysis.shared_scores import SharedScores, shared_scores
from rsm_bench.analysis.statistics.paired import MIN_DATASETS, holm
from rsm_bench.analysis.statistics.ranks import mean_ranks
from rsm_bench.analysis.study import Study
from rsm_bench.results import CONFIGURATION

_COUNTS = ["datasets", "families", "wins", "ties", "losses"]


def ranking(board: Scoreboard, shared: SharedScores | None = None) -> pd.DataFrame:
    """The main table: every method's headline on the datasets that they share.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    shared : SharedScores, default=None
        The methods to rank. By default, every method's headline on the datasets that all finished.

    Returns
    -------
    DataFrame
        One row for each method, best first: its mean rank, pooled score, L, voting, seconds for a
        fold, and number of datasets.

    Examples
    --------
    >>> from rsm_bench.analysis import Scoreboard, load, tables
    >>> board = Scoreboard(load("results/default"))
    >>> tables.ranking(board)["method"].iloc[-1]
    'Single model (tree)'
    """
    shared = shared or shared_scores(board)
    ranks = mean_ranks(board.by_family(shared.points)).sort_values(kind="stable")
    rows = [
        {
            "method": name,
            "mean rank": rank,
            board.metric.pooled_title: board.pooled(shared.points[name]),
            "L": shared.settings[name].L,
            "voting": ""
            if shared.settings[name].method == "single"
            else shared.settings[name].voting,
            "seconds": shared.seconds(name),
            "datasets": len(shared.points),
        }
        for name, rank in ranks.items()
    ]
    return pd.DataFrame(rows)


def pairwise(board: Scoreboard, shared: SharedScores | None = None) -> pd.DataFrame:
    """Every pair of the ranking, on all the datasets that both have.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    shared : SharedScores, default=None
        The methods to rank. By default, every method's headline on the datasets that all finished.

    Returns
    -------
    DataFrame
        One row for each pair: the better ranked's gain in points, with its interval, wins, ties,
        losses, adjusted p-value and verdict.
    """
    shared = shared or shared_scores(board)
    rows = []
    for (first, second), result in shared.comparisons.items():
        spread = (result.low, result.high) if result.n >= MIN_DATASETS else (np.nan, np.nan)
        record = result.wins, result.ties, result.losses
        rows.append(
            (first, second, result.mean, *spread, *record, result.p_adjusted, result.verdict)
        )
    columns = ["first", "second", "gain", "low", "high", "wins", "ties", "losses"]
    table = pd.DataFrame(rows, columns=[*columns, "p (adjusted)", "verdict"])
    if board.posthoc == "nemenyi":
        table["p (Nemenyi)"] = [shared.ranking.p.loc[pair] for pair in shared.comparisons]
    return table


def findings(board: Scoreboard, answered: list[Answer] | None = None) -> pd.DataFrame:
    """The numbers behind each sentence of the answers.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    answered : list of Answer, default=None
        By default, `answers(board)`.

    Returns
    -------
    DataFrame
        One row for each finding that has numbers: its claim, verdict, effect and tests.
    """
    table = pd.DataFrame(
        {"topic": answer.topic, "learner": finding.learner}
        | {"claim": finding.claim, "verdict": finding.verdict}
        | finding.numbers
        for answer in (verdicts_of(board).answers if answered is None else answered)
        for finding in answer.findings
        if finding.numbers
    )
    return table.astype({name: "Int64" for name in _COUNTS if name in table})


def per_dataset(board: Scoreboard) -> pd.DataFrame:
    """Each headline's score on each dataset.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.

    Returns
    -------
    DataFrame
        One row for each dataset and a column for each method, with NaN where a fold is missing.
    """
    headlines = lineup.named_headlines(board)
    table = board.table(headlines.values(), board.metric.name).set_axis(list(headlines), axis=1)
    return table.reset_index(allow_duplicates=True)


def per_metric(board: Scoreboard, shared: SharedScores | None = None) -> pd.DataFrame:
    """The ranking's methods on every stored metric.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    shared : SharedScores, default=None
        The methods to rank. By default, every method's headline on the datasets that all finished.

    Returns
    -------
    DataFrame
        One row for each method and a column for each metric, pooled over the ranking's datasets. It
        is NaN where the method lacks the metric on one of them.
    """
    shared = shared or shared_scores(board)
    table = {}
    for name, metric in board.study.metrics.items():
        if board.folds[name].notna().any():
            scale = Scale.of(metric)
            points = board.points_on(scale, shared.settings).loc[shared.points.index]
            table[metric.title] = scale.from_points(board.by_family(points).mean()).where(
                points.notna().all()
            )
    return pd.DataFrame(table).rename_axis("method").reset_index(allow_duplicates=True)


def per_ratio(board: Scoreboard) -> pd.DataFrame:
    """RSM's score at every subspace size that the oracle can pick from.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.

    Returns
    -------
    DataFrame
        One row for each dataset and learner, and a column for each size. It is empty if the sweep
        has one size.
    """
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
    """RSM against each baseline on the folds of each dataset, by the corrected t-test.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.

    Returns
    -------
    DataFrame
        One row for each dataset, learner and baseline: the gain in points, its interval, and its
        p-value before and after Holm's correction within the dataset.
    """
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
    """Every configuration, pooled over the datasets on which it is complete.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.

    Returns
    -------
    DataFrame
        One row for each configuration: its pooled score, distinct features, times and number of
        datasets. Only rows on the same datasets can be compared.
    """
    scores = board.dataset_scores
    scores = scores.assign(family=scores["dataset"].map(board.datasets["family"]))
    by_family = scores.groupby([*CONFIGURATION, "family"])["points"].mean()
    grouped = scores.groupby(CONFIGURATION)
    table = pd.DataFrame(
        {
            board.metric.pooled_title: board.metric.from_points(
                by_family.groupby(CONFIGURATION).mean()
            ),
            "distinct features": grouped["distinct_features"].mean(),
            "seconds": grouped["method_seconds"].median(),
            "shared seconds": grouped["shared_seconds"].median(),
            "datasets": grouped.size(),
        }
    )
    return table.loc[[setting.labels for setting in board.settings]].reset_index()


def datasets(study: Study) -> pd.DataFrame:
    """The study's datasets.

    Parameters
    ----------
    study : Study
        The results, from `load` or `merge`.

    Returns
    -------
    DataFrame
        One row for each: its task, sizes, headline metric, split, family and source.
    """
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
    """Every row of scores that failed, timed out, was skipped or is missing.

    Parameters
    ----------
    study : Study
        The results, from `load` or `merge`.

    Returns
    -------
    DataFrame
        Rows that differ only in voting, L, repeat and fold are joined, and the column `cells`
        counts them.
    """
    cause = ["dataset", "status", "reason", "method", "learner", "ratio", "replace", "rows"]
    spanned = ["voting", "L", "repeat", "fold"]
    lost = pd.concat([study.scores[study.scores["status"] != "ok"], _missing_folds(study.scores)])
    by_cause: dict[tuple[str, ...], list[tuple[object, ...]]] = {}
    for row in lost[cause + spanned].itertuples(index=False, name=None):
        by_cause.setdefault(row[: len(cause)], []).append(row[len(cause) :])
    lines = []
    for key, rows in by_cause.items():
        spans = [", ".join(map(str, sorted(set(column)))) for column in zip(*rows, strict=True)]
        lines.append((*key, *spans, len(rows)))
    table = pd.DataFrame(lines, columns=[*cause, *spanned, "cells"])
    return table.sort_values(["status", "dataset"], kind="stable", ignore_index=True)


def causes(study: Study) -> pd.DataFrame:
    """Why rows of scores have no value.

    Parameters
    ----------
    study : Study
        The results, from `load` or `merge`.

    Returns
    -------
    DataFrame
        One row for each status and reason, with the methods, learners and datasets that it affects.
        The column `cells` counts the rows of scores.
    """
    grouped = unfinished(study).groupby(["status", "reason"])
    names = grouped[["method", "learner", "dataset"]].agg(lambda names: listed(names.unique(), 3))
    return names.assign(cells=grouped["cells"].sum()).reset_index()


def _missing_folds(scores: pd.DataFrame) -> pd.DataFrame:
    """The folds that an interrupted sweep never reached, of the configurations it had begun."""
    key = ["dataset", *CONFIGURATION]
    folds = scores[["dataset", "repeat", "fold"]].drop_duplicates()
    begun = scores.groupby(key).size().reset_index(name="stored")
    needed = folds["dataset"].value_counts().reindex(begun["dataset"]).to_numpy()
    short = begun[begun["stored"] < needed]
    expected = short[key].merge(folds, on="dataset")
    found = expected.merge(scores[[*expected.columns, "status"]], how="left")
    return found[found["status"].isna()].assign(status="missing", reason="not run")


def unloaded(study: Study) -> pd.DataFrame:
    """The data sources that could not be loaded.

    Parameters
    ----------
    study : Study
        The results, from `load` or `merge`.

    Returns
    -------
    DataFrame
        One row for each `source`, with its `message`.
    """
    problems = [problem for part in study.parts for problem in part.manifest["problems"]]
    return pd.DataFrame(problems, columns=["source", "message"]).drop_duplicates()
