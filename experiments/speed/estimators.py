"""Fit plus predict through the estimators, against each path's peer on the same matrix."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, BaggingRegressor, ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from threadpoolctl import threadpool_limits

from rsm_bench import (
    RandomSubspaceClassifier,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
    RaSEClassifier,
)
from rsm_bench.data import DataSettings, load_datasets, make_splits
from rsm_bench.ensemble.encoding import Encoder
from rsm_bench.sweep.scoring.table import NumericTable

Tables = Iterator[tuple[str, pd.DataFrame]]
Problem = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

TUNED_ON = [
    "sonar", "vehicle", "dna", "letter", "satimage", "shuttle", "spambase", "mfeat-karhunen",
    "splice", "madelon", "colon", "orl-faces",
]  # fmt: skip
HELD_OUT = ["ionosphere", "pendigits", "kr-vs-kp", "cnae-9", "waveform-5000", "prostate-ge"]
QUICK = ["sonar", "vehicle", "ionosphere"]
SMALL = ["sonar", "vehicle", "ionosphere", "kr-vs-kp"]
LARGE = ["letter", "shuttle", "satimage", "madelon", "pendigits", "waveform-5000"]
REGRESSION = ["cpu_act", "triazines", "autompg", {"synthetic": "regression", "N": 3000, "D": 40}]
OUTLIERS = ["cardio-outlier", "musk-outlier", "annthyroid-outlier"]


def problems(names: list[Any], folders: list[str], task: str = "auto") -> dict[str, Problem]:
    """Each dataset that is at hand, encoded and scaled, with a quarter of its rows for testing."""
    settings = DataSettings(data=names, data_dir=folders, task=task, cv={"holdout": 0.25})
    found = {}
    for dataset in load_datasets(settings, optional=True)[0]:
        table, [split] = NumericTable.of(dataset), make_splits(dataset, settings)
        X = Encoder(table.values[split.train], table.attributes.nominal, scales=True).transform(
            table.values
        )
        found[dataset.name] = (
            X[split.train],
            table.y[split.train],
            X[split.test],
            table.y[split.test],
        )
    return found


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


def pair(learner: Any, bagged: bool = False) -> tuple[Any, Any]:
    kinds = (RandomSubspaceClassifier, BaggingClassifier)
    if is_regressor(learner):
        kinds = (RandomSubspaceRegressor, BaggingRegressor)
    plan = {"max_features": 1.0 if bagged else 0.5, "bootstrap": bagged, "random_state": 0}
    return kinds[0](learner, 100, **plan), kinds[1](learner, 100, **plan)


def classifiers() -> dict[str, tuple[Any, Any]]:
    pairs = {
        "RSM, trees": pair(DecisionTreeClassifier()),
        "Bagging, trees": pair(DecisionTreeClassifier(), bagged=True),
        "RSM, 1-NN": pair(KNeighborsClassifier(1)),
        "RSM, 5-NN": pair(KNeighborsClassifier(5)),
        "RSM, LDA": pair(LinearDiscriminantAnalysis()),
        "RSM, naive Bayes": pair(GaussianNB()),
        "Extra-trees": (
            RandomSubspaceClassifier(ExtraTreeClassifier(), max_features=1.0, random_state=0),
            ExtraTreesClassifier(random_state=0),
        ),
    }
    if find_spec("sklearnex"):
        from sklearnex.ensemble import RandomForestClassifier

        forest = pair(DecisionTreeClassifier(max_features="sqrt"), bagged=True)[0]
        pairs["Random forest (intelex)"] = forest, RandomForestClassifier(n_jobs=1, random_state=0)
    return pairs


def side_by_side(ours: Any, peer: Any, data: dict[str, Problem]) -> pd.DataFrame:
    rows = []
    fit_and_score(ours, next(iter(data.values())))  # loads the kernels
    for name, problem in data.items():
        (our_time, our_score), (peer_time, peer_score) = (
            best_time(partial(fit_and_score, model, problem)) for model in (ours, peer)
        )
        rows.append(
            [name, 1e3 * our_time, 1e3 * peer_time, peer_time / our_time, our_score, peer_score]
        )
    return pd.DataFrame(rows, columns=["dataset", "ms", "peer ms", "ratio", "score", "peer score"])


def against_peers(quick: bool, folders: list[str]) -> Tables:
    data = problems(QUICK if quick else TUNED_ON + HELD_OUT, folders)
    paths = {name: (*models, data) for name, models in classifiers().items()}
    small = {name: data[name] for name in SMALL[: 1 if quick else None] if name in data}
    for name, learner in ("logistic", LogisticRegression()), ("SVM", SVC()):
        paths[f"RSM, {name} (generic path)"] = (*pair(learner), small)
    targets = problems(
        [REGRESSION[-1] | {"N": 300}] if quick else REGRESSION, folders, "regression"
    )
    regressors = {"trees": DecisionTreeRegressor(), "ridge": Ridge(), "5-NN": KNeighborsRegressor()}
    for name, learner in regressors.items():
        paths[f"Regression, {name}"] = (*pair(learner), targets)
    if find_spec("pyod") and (
        outliers := problems(OUTLIERS[: 1 if quick else None], folders, "outliers")
    ):
        from pyod.models.feature_bagging import FeatureBagging

        ours = RandomSubspaceDetector(n_estimators=10, max_features=(0.5, 1.0), random_state=0)
        paths["LOF, L = 10 (PyOD)"] = ours, FeatureBagging(random_state=0), outliers

    summary = []
    for name, arguments in paths.items():
        table = side_by_side(*arguments)
        ratios = table.set_index("dataset")["ratio"]
        held_out = ratios[ratios.index.isin(HELD_OUT)]
        summary.append(
            {
                "path": name,
                "datasets": len(ratios),
                "mean": f"{gmean(ratios):.1f}",
                "worst": f"{ratios.min():.1f} ({ratios.idxmin()})",
                "held out: mean": f"{gmean(held_out):.1f}" if len(held_out) else "",
                "held out: worst": f"{held_out.min():.1f}" if len(held_out) else "",
            }
        )
        yield name, table.round({"ms": 1, "peer ms": 1, "ratio": 1, "score": 3, "peer score": 3})
    yield "Summary", pd.DataFrame(summary)


def two_threads(quick: bool, folders: list[str]) -> Tables:
    data, rows = problems(["satimage"] if quick else LARGE, folders), []
    for name, (ours, _) in classifiers().items():
        table = side_by_side(clone(ours).set_params(n_jobs=2), ours, data)
        ratios = table.set_index("dataset")["ratio"]
        rows.append({"path": name, **ratios.round(2), "mean": round(gmean(ratios), 2)})
    yield "Two threads against one", pd.DataFrame(rows)


def one_row(quick: bool, folders: list[str]) -> Tables:
    rows = []
    for name, (X, y, new, _) in problems(["sonar"] if quick else ["pendigits"], folders).items():
        for path, models in classifiers().items():
            times = [best_time(partial(own.fit(X, y).predict, new[:1]))[0] for own in models]
            rows.append([path, name, 1e3 * times[0], 1e3 * times[1], times[1] / times[0]])
    X = np.random.default_rng(0).normal(size=(10_000 if quick else 500_000, 6))
    models = [own.set_params(n_estimators=10) for own in pair(KNeighborsClassifier(1))]
    times = [best_time(partial(own.fit(X, X[:, 0] > 0).predict, X[:1]))[0] for own in models]
    rows.append(
        ["RSM, 1-NN, L = 10", f"{len(X):,} x 6", *np.multiply(1e3, times), times[1] / times[0]]
    )
    table = pd.DataFrame(rows, columns=["path", "dataset", "ms", "peer ms", "ratio"])
    yield "Predicting one row", table.round(2)


def features(quick: bool, folders: list[str]) -> Tables:
    """What each option costs, beside the plain ensemble of trees."""
    options = [
        {}, {"max_features": (0.1, 0.9)}, {"max_samples": 0.5, "oob_score": True},
        {"voting": "product"}, {"voting": "median"}, {"feature_weights": "univariate"},
        {"vote_weights": "cv"}, {"candidates": 5}, {"max_features": "tuned"},
    ]  # fmt: skip
    models = [RandomSubspaceClassifier(**own) for own in options]
    if not quick:
        models += [RaSEClassifier(), RaSEClassifier("knn", candidates=2)]
    data = problems(["sonar"] if quick else ["sonar", "spambase"], folders)
    rows = [
        {"estimator": f"`{' '.join(repr(model).split())}`"}
        | {
            name: round(1e3 * best_time(partial(fit_and_score, model, own))[0], 1)
            for name, own in data.items()
        }
        for model in models
    ]
    yield "Options (milliseconds)", pd.DataFrame(rows)
