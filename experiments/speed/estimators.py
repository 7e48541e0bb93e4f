"""Fit plus predict through the estimators, against each path's peer on the same matrix."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from paths import all_paths, basic_paths, pair
from problems import HELD_OUT, LARGE, Problem, problems, suite
from scipy.stats import gmean
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from rsm_bench import RandomSubspaceClassifier, RandomSubspaceDetector, RaSEClassifier

Tables = Iterator[tuple[str, pd.DataFrame]]
OUR_SECONDS, PEER_SECONDS = 8, 4  # an ensemble that would take longer is timed on fewer members


class Options(NamedTuple):
    quick: bool
    folders: list[str]
    paths: list[str]  # parts of the names of the paths to time; none for all
    csv: Path | None
    earlier: Path | None


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest of up to five runs, stopping once they have taken a second."""
    times: list[float] = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        while len(times) < 5 and sum(times) < 1:
            start, result = time.perf_counter(), work()
            times.append(time.perf_counter() - start)
    return min(times), result


def fit_and_score(model: Any, problem: Problem) -> float:
    X, y, new, truth = problem
    if is_classifier(model):
        return float(np.mean(model.fit(X, y).predict(new) == truth))
    if is_regressor(model):
        return r2_score(truth, model.fit(X, y).predict(new))
    sign = -1 if isinstance(model, RandomSubspaceDetector) else 1
    return roc_auc_score(truth, sign * model.fit(X).decision_function(new))


def timed(model: Any, problem: Problem, most_seconds: float) -> tuple[float, int, float]:
    """Milliseconds for all the members, how many of them were timed, and the score of those."""
    wanted, size = model.n_estimators, 1
    while True:
        work = partial(fit_and_score, clone(model).set_params(n_estimators=size), problem)
        if size == wanted:
            seconds, score = best_time(work)
            break
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            start, score = time.perf_counter(), work()
        seconds = time.perf_counter() - start
        if seconds > most_seconds / 2:
            break
        size = min(wanted, int(size * most_seconds / seconds))
    return 1e3 * seconds * wanted / size, size, score


def side_by_side(ours: Any, peer: Any, data: dict[str, Problem]) -> pd.DataFrame:
    rows = []
    for name, problem in data.items():
        with warnings.catch_warnings(action="ignore"):
            fit_and_score(clone(ours).set_params(n_estimators=1), problem)  # loads the kernels
        rows.append([name, *timed(ours, problem, OUR_SECONDS), *timed(peer, problem, PEER_SECONDS)])
    columns = ["ms", "members", "score", "peer ms", "peer members", "peer score"]
    table = pd.DataFrame(rows, columns=["dataset", *columns])
    table.insert(1, "ratio", table["peer ms"] / table["ms"])
    return table


def summary(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for path, part in table.groupby("path", sort=False):
        ratios = part.set_index("dataset")["ratio"]
        held_out = ratios[ratios.index.isin(HELD_OUT)]
        rows.append(
            {
                "path": path,
                "datasets": len(ratios),
                "mean": f"{gmean(ratios):.1f}",
                "worst": f"{ratios.min():.1f} ({ratios.idxmin()})",
                "held out: mean": f"{gmean(held_out):.1f}" if len(held_out) else "",
                "held out: worst": f"{held_out.min():.1f}" if len(held_out) else "",
            }
        )
    return pd.DataFrame(rows)


def against_peers(options: Options) -> Tables:
    """The CSV keeps its rows for the paths that are not timed again."""
    paths, tables = all_paths(), {}
    if options.csv and options.csv.exists():
        tables = dict(list(pd.read_csv(options.csv).groupby("path", sort=False)))
    for name, (ours, peer, kind) in paths.items():
        is_wanted = not options.paths or any(part in name for part in options.paths)
        if not (is_wanted and (data := suite(kind, options.quick, tuple(options.folders)))):
            continue
        print(name, file=sys.stderr)
        table = side_by_side(ours, peer, data)
        table.insert(0, "path", name)
        tables[name] = table.round({"ratio": 2, "ms": 1, "peer ms": 1, "score": 3, "peer score": 3})
        tables = {name: tables[name] for name in [*paths, *tables] if name in tables}
        if options.csv:
            pd.concat(tables.values()).to_csv(options.csv, index=False)
    yield "Against the peers", summary(pd.concat(tables.values()))


def two_threads(options: Options) -> Tables:
    data, rows = problems(["satimage"] if options.quick else LARGE, options.folders), []
    for name, (ours, _, _) in basic_paths().items():
        table = side_by_side(clone(ours).set_params(n_jobs=2), ours, data)
        ratios = table.set_index("dataset")["ratio"]
        rows.append({"path": name, "mean": round(gmean(ratios), 2), "worst": ratios.min().round(2)})
    yield "Two threads against one", pd.DataFrame(rows)


def one_row(options: Options) -> Tables:
    rows = []
    for name, (X, y, new, _) in problems(
        ["sonar"] if options.quick else ["pendigits"], options.folders
    ).items():
        for path, (*models, _) in basic_paths().items():
            times = [best_time(partial(own.fit(X, y).predict, new[:1]))[0] for own in models]
            rows.append([path, name, 1e3 * times[0], 1e3 * times[1], times[1] / times[0]])
    X = np.random.default_rng(0).normal(size=(10_000 if options.quick else 500_000, 6))
    models = [own.set_params(n_estimators=10) for own in pair(KNeighborsClassifier(1))]
    times = [best_time(partial(own.fit(X, X[:, 0] > 0).predict, X[:1]))[0] for own in models]
    rows.append(
        ["RSM, 1-NN, L = 10", f"{len(X):,} x 6", *np.multiply(1e3, times), times[1] / times[0]]
    )
    table = pd.DataFrame(rows, columns=["path", "dataset", "ms", "peer ms", "ratio"])
    yield "Predicting one row", table.round(2)


def features(options: Options) -> Tables:
    """What each option costs, beside the plain ensemble of trees."""
    settings = [
        {}, {"max_features": (0.1, 0.9)}, {"max_samples": 0.5, "oob_score": True},
        {"voting": "product"}, {"voting": "median"}, {"feature_weights": "univariate"},
        {"vote_weights": "cv"}, {"candidates": 5}, {"max_features": "tuned"},
    ]  # fmt: skip
    models = [RandomSubspaceClassifier(**own) for own in settings]
    if not options.quick:
        models += [RaSEClassifier(), RaSEClassifier("knn", candidates=2)]
    data = problems(["sonar"] if options.quick else ["sonar", "spambase"], options.folders)
    rows = [
        {"estimator": f"`{' '.join(repr(model).split())}`"}
        | {
            name: round(1e3 * best_time(partial(fit_and_score, model, own))[0], 1)
            for name, own in data.items()
        }
        for model in models
    ]
    yield "Options (milliseconds)", pd.DataFrame(rows)
