"""Louppe and Geurts (2012): `rsm-bench run experiment=louppe2012 size=full data_dir=FOLDER`."""

from functools import partial

import pandas as pd

from rsm_bench.analysis import adjust, compare
from rsm_bench.analysis.figures.agreement import published_against_ours
from rsm_bench.analysis.reproduction.checks import (
    Reproduction,
    check_across,
    check_figure,
    published,
)
from rsm_bench.results import Results

PATCHES = {"P": "ratio == '1'", "RS": "rows == '1'", "RP": "L > 0"}
METHODS = {"RF": "method == 'forest'", "ET": "method == 'extra_trees'"} | {
    f"{name}-{suffix}": f"method == 'patches' and learner.str.startswith('{learner}') and {part}"
    for name, part in PATCHES.items()
    for suffix, learner in (("DT", "tree"), ("ET", "extra_tree"))
}
GENERATED = ("ringnorm", "twonorm", "waveform")
LARGE = ["arcene", "madelon"]


def tuned_on_validation(scores: pd.DataFrame) -> pd.Series:
    """For each dataset and split, the test accuracy of the best setting (of all, if they tie)."""
    is_best = scores["second_score"] == scores.groupby(["dataset", "repeat"])[
        "second_score"
    ].transform("max")
    return 100 * scores[is_best].groupby(["dataset", "repeat"])["accuracy"].mean()


def analyse(results: Results) -> Reproduction:
    theirs, scores = published("louppe2012"), results.scores.query("status == 'ok'")
    ours = pd.DataFrame(
        {name: tuned_on_validation(scores.query(condition)) for name, condition in METHODS.items()}
    )
    figures = []
    for dataset, splits in ours.groupby("dataset", sort=False):
        for method, value in theirs.loc[dataset].items():
            # A generated set is another sample than the paper's, and each has its binomial error.
            n_rows = results.manifest["datasets"][dataset]["rows"]
            variance = 2 * value * (100 - value) / n_rows * (dataset in GENERATED)
            figures.append(
                check_figure(dataset, method, value, splits[method], 50, extra_variance=variance)
            )
    means = ours.groupby("dataset").mean()
    small = means.drop(LARGE, errors="ignore")
    pairs = [("RS-ET", "RS-DT"), ("ET", "RF"), ("RP-DT", "P-DT")]
    judged = adjust([compare(small[first] - small[second]) for first, second in pairs])
    return Reproduction(
        title="Louppe and Geurts (2012): ensembles on random patches",
        source="G. Louppe and P. Geurts, ECML-PKDD 2012, as given in chapter 8 of Louppe's "
        "thesis (2014).",
        evidence="Primary: read in the thesis. The conference tables were not compared.",
        protocol="Random splits into 50% training, 25% validation and 25% test rows; 250 "
        "trees; the "
        "shares of rows and of features (for RF and ET, at each node) are chosen on the validation "
        "rows. RS samples features, P rows and RP both; DT is CART and ET an extra-tree.",
        departures=[
            "The five smallest sets have the paper's 50 splits; the others have 5.",
            "The shares tried are 0.01, 0.1, 0.2, 0.3, 0.5, 0.7 and 1: 7 of the paper's 11.",
            "Where settings tie on the validation rows, their test accuracies are averaged.",
            "dig44, liver and musk2, and the large sets but arcene and madelon, were not at hand.",
            "ringnorm, twonorm and waveform are generated anew.",
            "vehicle has 846 rows, where the thesis lists 1,692. arcene has 200 and madelon 2,600: "
            "their labelled parts.",
        ],
        explanations={
            "vehicle": "The thesis lists 1,692 rows for vehicle, exactly twice its 846. With every "
            "row doubled, so that test rows have copies in training, our forest scores 87.8 ± 0.2 "
            "over 50 splits, against the published 87.47."
        },
        sections={
            "Claims on the small sets": [
                check_across(f"{first} beats {second}", result, "better")
                for (first, second), result in zip(pairs, judged, strict=True)
            ],
            "Test accuracy (%)": figures,
        },
        figures={
            "agreement": (
                "Test accuracy (%): one point for each dataset and method.",
                partial(published_against_ours, theirs, means),
            )
        },
    )
