"""Skurichina and Duin (2002): `rsm-bench run experiment=skurichina2002 size=full`."""

from functools import partial
from typing import Any

import pandas as pd
import seaborn as sns

from rsm_bench.analysis.reproduction.checks import Reproduction, check_claim
from rsm_bench.results import Results

D = 30
NAMES = {
    ("single", "1"): "one discriminant",
    ("bagging", "1"): "bagging",
    ("rsm", "half"): "RSM, d = 15",
    ("rsm", "0.25"): "RSM, d = 7",
}


def learning_curves(errors: pd.DataFrame, ax: Any) -> None:
    colours = ["#555555", "#E69F00", "#0072B2", "#56B4E9"]
    sns.lineplot(errors.groupby("N").mean(), palette=colours, markers=True, dashes=False, ax=ax)
    ax.axvline(D, color="#888888", linestyle=":")
    ax.set(xscale="log", xlabel="training rows N (dotted: N = D)", ylabel="test error (%)")
    ax.get_legend().set_title(None)


def analyse(results: Results) -> Reproduction:
    scores = results.scores.query("status == 'ok'")
    errors = scores.assign(
        N=scores["dataset"].str.extract(r"n=(\d+)")[0].astype(int),
        name=[NAMES[key] for key in zip(scores["method"], scores["ratio"], strict=True)],
        error=100 * (1 - scores["accuracy"]),
    ).pivot(index=["N", "repeat"], columns="name", values="error")[list(NAMES.values())]
    single, rsm = errors["one discriminant"], errors["RSM, d = 15"]
    claims = {
        "One discriminant errs more at N = D than at N = 14": single[D] - single[14],
        "One discriminant errs more at N = D than at N = 70": single[D] - single[70],
        "At N = D, RSM errs less than one discriminant": single[D] - rsm[D],
        "At N = D, bagging errs less than one discriminant": single[D] - errors["bagging"][D],
        "RSM has no peak there: it errs less at N = D than at N = 14": rsm[14] - rsm[D],
    }
    return Reproduction(
        title="Skurichina and Duin (2002): RSM for linear classifiers",
        source="M. Skurichina and R. P. W. Duin, Pattern Analysis and Applications 5, 2002.",
        evidence="Abstracts only: this paper's, and that of Pekalska, Skurichina and Duin for the "
        "place of the peak. No published number is matched.",
        protocol="Two correlated Gaussian classes with D = 30; N grows through D; 100 "
        "training sets "
        "of each size, with 2,000 test rows. Differences are in points of error.",
        departures=[
            "The data and the sizes are ours.",
            "The discriminant is scikit-learn's LDA: the unregularised pseudo-inverse of the "
            "standardised within-class covariance. That has N - 2 degrees of freedom, so its peak "
            "is due at N = D + 2.",
            "The 100 members' posteriors are averaged.",
        ],
        sections={
            "Claims": [check_claim("gaussian", claim, gaps) for claim, gaps in claims.items()]
        },
        figures={
            "curves": (
                "Learning curves. RSM and bagging move the peak, and lower it.",
                partial(learning_curves, errors),
            )
        },
    )
