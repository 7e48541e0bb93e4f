"""PyOD's table: `rsm-bench run experiment=feature_bagging size=full data_dir=FOLDER`."""

from functools import partial

from rsm_bench.analysis.figures.agreement import published_against_ours
from rsm_bench.analysis.reproduction.checks import (
    NOT_REPRODUCED,
    REPRODUCED,
    Check,
    Reproduction,
    check_figure,
    published,
)
from rsm_bench.results import Results

NAMES = {"rsm": "FB", "single": "LOF", "isolation_forest": "IForest"}
LOF_TOLERANCE = 0.001  # the splits are PyOD's own and LOF draws nothing, so only ties can differ


def analyse(results: Results) -> Reproduction:
    theirs, scores = published("feature_bagging"), results.scores.query("status == 'ok'")
    ours = scores.pivot(index=["dataset", "repeat"], columns="method", values="roc_auc").rename(
        columns=NAMES
    )
    sections: dict[str, list[Check]] = {"LOF": [], "Feature bagging": [], "Isolation forest": []}
    for dataset, repeats in ours.groupby("dataset"):
        row, lof = theirs.loc[dataset], repeats["LOF"].mean()
        verdict = REPRODUCED if abs(lof - row["LOF"]) <= LOF_TOLERANCE else NOT_REPRODUCED
        sections["LOF"].append(
            Check(dataset, "LOF", f"{row['LOF']:.4f}", f"{lof:.4f}", f"{LOF_TOLERANCE}", verdict)
        )
        # With the splits shared, only the subspaces vary: the spread around LOF measures that.
        bagged = repeats["FB"] - repeats["LOF"] + lof
        sections["Feature bagging"].append(
            check_figure(dataset, "FB", row["FB"], bagged.dropna(), 10, decimals=4)
        )
        isolated = repeats["IForest"].dropna()
        sections["Isolation forest"].append(
            check_figure(dataset, "IForest", row["IForest"], isolated, 10, decimals=4)
        )
    return Reproduction(
        title="PyOD's benchmark: LOF and feature bagging",
        source="The ROC AUC table in PyOD's documentation, on the ODDS sets of S. Rayana (2016).",
        evidence="Primary, but documentation and not a paper. In it, feature bagging barely "
        "differs "
        "from LOF, so no gain is claimed.",
        protocol="Ten 60/40 splits with seeds 0 to 9; features standardised on the training rows; "
        "no labels in training. Feature bagging averages the raw scores of 10 LOF members "
        "(20 neighbours), with d drawn from D/2 to D.",
        departures=[
            "Subspaces and isolation trees use our seeds.",
            "Ties between neighbours follow a random order of the rows.",
        ],
        sections=sections,
        figures={
            "agreement": (
                "Mean test ROC AUC.",
                partial(published_against_ours, theirs, ours.groupby("dataset").mean()),
            )
        },
    )
