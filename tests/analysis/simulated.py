"""Seeded results tables with known effects, in the format that a sweep stores."""

import zlib
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from rsm_bench.metrics import STANDARD
from rsm_bench.migrations import from_format_1
from rsm_bench.results import CONFIGURATION, Results, scores_table

# What a large ensemble gains over a single model. RSM is at its best at d = D/2.
GAINS = {"single": 0, "bagging": 0.03, "rsm": 0.06, "forest": 0.09, "isolation_forest": 0.09}
REPLACEMENT_COST = 0.002
DEFAULT_GRID = {
    "ratios": ["0.1", "0.25", "half", "0.75"],
    "sizes": [1, 5, 10, 25, 50, 100],
    "replaces": ["false", "true"],
    "votings": ["soft", "hard"],
}


def stream(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def describe(name, task, folds):
    rng = stream(name)
    rows = int(rng.integers(150, 5000))
    return {
        "digest": f"data of {name}",
        "folds_digest": f"{folds} folds",
        "task": task,
        "family": name.partition("[")[0],
        "source": "simulated",
        "rows": rows,
        "train_rows": rows * (1 - 1 / max(folds, 2)),
        "test_rows": rows / max(folds, 2),
        "attributes": int(np.exp(rng.uniform(2.2, 5.5))),
        "classes": 2,
        "redundancy": rng.uniform(0.05, 0.6),
        "notes": [],
        "metric": STANDARD[task][0],
        "pooled": False,
    }


def configurations(methods, learners, ratios, replaces, votings, sizes):
    for method in methods:
        if method == "rsm":
            axes = learners, ratios, replaces, ["1"], votings, sizes
        elif method in ("bagging", "single"):
            axes = learners, ["1"], ["false"], ["1"], votings, [1] if method == "single" else sizes
        elif method == "forest":
            tuned = [ratio for ratio in ratios if ratio == "tuned"]
            axes = ["tree"], ["1", *tuned], ["false"], ["1"], votings, sizes
        else:
            own_sizes = sizes if method == "isolation_forest" else [1]
            axes = [method], ["1"], ["false"], ["1"], ["own"], own_sizes
        yield from product([method], *axes)


def subspace_size(ratio, attributes):
    if ratio.startswith("d="):
        return int(ratio[2:].replace("/", "..").split("..")[0])
    share = {"half": 0.5, "tuned": 0.45, "sqrt": attributes**-0.5}.get(ratio) or float(ratio)
    return max(1, int(share * attributes))


def dataset_scores(name, facts, grid, folds):
    table = grid.merge(pd.DataFrame({"fold": range(folds)}), how="cross")
    attributes, rsm = facts["attributes"], table["method"] == "rsm"
    d = table["ratio"].map({r: subspace_size(r, attributes) for r in grid["ratio"].unique()})
    contender = table["method"] + table["learner"]
    luck = contender.map({c: stream(name, c).normal(0, 0.008) for c in contender.unique()})
    gain = table["method"].map(GAINS).fillna(0.04) + luck
    gain += rsm * (0.06 * (facts["redundancy"] - 0.3) - 0.25 * (d / attributes - 0.5) ** 2)
    gain -= 0.1 / table["L"] * (table["method"] != "single") * (table["voting"] != "own")
    gain -= REPLACEMENT_COST * (table["replace"] == "true")
    # Hashed, so that a cell's score does not depend on the rest of the grid.
    key = table.drop(columns="ratio").assign(d=d, dataset=name)
    noise = 0.01 * (pd.util.hash_pandas_object(key, index=False) / 2.0**64 - 0.5)
    score = stream(name, "level").uniform(0.6, 0.85) + gain + noise
    unit = 10 ** stream(name, "unit").uniform(-2, 4)
    measures = {
        "classification": {
            "accuracy": score,
            "balanced_accuracy": score - 0.02,
            "log_loss": -np.log(score),
            "roc_auc": score**0.5,
            "member_score": score - 0.08 - 0.05 * rsm,
            "agreement": 0.8 - 0.1 * rsm + luck,
            "kappa": score - 0.2 - 0.15 * rsm + luck,
        },
        "regression": {
            "rmse": unit * (1.1 - score),
            "mae": unit * (1.1 - score) * 0.8,
            "r2": score,
            "member_score": unit * (1.2 - score + 0.05 * rsm),
            "ambiguity": unit**2 * (0.1 + 0.1 * rsm + luck),
        },
        "detection": {"roc_auc": score, "average_precision": score**2},
    }[facts["task"]]
    return table.assign(
        dataset=name,
        task=facts["task"],
        d=d,
        repeat=0,
        status="ok",
        distinct_features=d * np.where(table["replace"] == "true", 0.8, 1),
        seconds=table["L"] * d * 1e-5 * (1 + 20 * luck.abs()),
        search_seconds=(table["ratio"] == "tuned") * 1.0,
        shared_seconds=100.0,
        **measures,
    )


def simulate(
    datasets=8,
    *,
    task="classification",
    methods=("rsm", "bagging", "forest", "single"),
    learners=("tree",),
    ratios=("half",),
    replaces=("false",),
    votings=("soft",),
    sizes=(100,),
    folds=3,
    name="simulated",
):
    names = [f"set-{i:02}" for i in range(datasets)] if isinstance(datasets, int) else datasets
    grid = pd.DataFrame(
        configurations(methods, learners, ratios, replaces, votings, sizes), columns=CONFIGURATION
    )
    facts = {dataset: describe(dataset, task, folds) for dataset in names}
    scores = pd.concat([dataset_scores(*item, grid, folds) for item in facts.items()])
    manifest = {
        "id": f"{zlib.crc32(repr((name, names)).encode()):012x}",
        "name": name,
        "command": f"rsm-bench run experiment={name}",
        "created": "2027-01-01T00:00:00",
        "size": "quick",
        "analysis": None,
        "headline_L": None,
        "seed": 0,
        "metrics": {},
        "code": "abc123",
        "versions": {"numpy": "2.4.6"},
        "datasets": facts,
        "models": {},
        "axes": from_format_1({}, scores, "")["axes"],  # the tests give labels
        "problems": [],
        "complete": True,
    }
    return Results(scores_table(scores.reset_index(drop=True)), manifest, "seed: 0\n")


def broken(results, where, status="failed", reason="it broke"):
    """`results` with the rows that match the query `where` unfinished."""
    scores = results.scores.copy()
    rows = scores.eval(where)
    scores.loc[rows, scores.select_dtypes("float").columns] = np.nan
    scores.loc[rows, ["status", "reason", "d"]] = status, reason, pd.NA
    return replace(results, scores=scores)
