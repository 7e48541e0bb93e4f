"""Tian and Feng (2021): `rsm-bench run experiment=tian2021 size=full data_dir=FOLDER`."""

from functools import partial

from rsm_bench.analysis.figures.agreement import published_against_ours
from rsm_bench.analysis.reproduction.checks import (
    Reproduction,
    check_claim,
    check_figure,
    published,
)
from rsm_bench.results import Results

METHODS = {
    "lda(iterations=0)": "RaSE-LDA",
    "lda(iterations=1)": "RaSE1-LDA",
    "knn(iterations=0)": "RaSE-kNN",
    "knn(iterations=1)": "RaSE1-kNN",
    "tree": "RF",
}
MADELON_MISS = (
    "With k-NN on madelon our errors are 5 to 9 points too high. The likely cause is our "
    "standardisation: on the raw features, four replicates of RaSE1-kNN at n = 200 err "
    "23.2 ± 1.0, against the published 26.05 and our 35.50."
)


def analyse(results: Results) -> Reproduction:
    theirs, scores = published("tian2021"), results.scores.query("status == 'ok'")
    settings = {
        name: f"{'model1' if name.startswith('model1') else 'madelon'} n={facts['train_rows']:.0f}"
        for name, facts in results.manifest["datasets"].items()
    }
    errors = scores.assign(
        data=scores["dataset"].map(settings),
        name=scores["learner"].map(METHODS),
        error=100 * (1 - scores["accuracy"]),
    ).pivot(index=["data", "repeat"], columns="name", values="error")
    figures, claims = [], []
    for data, repeats in errors.groupby("data"):
        for method in repeats.dropna(axis=1, how="all"):
            value, sd = theirs.loc[data, [method, f"{method} sd"]]
            figures.append(
                check_figure(data, method, value, repeats[method].dropna(), 200, published_sd=sd)
            )
        for base in "LDA", "kNN":
            gains = (repeats[f"RaSE-{base}"] - repeats[f"RaSE1-{base}"]).dropna()
            if data.startswith("model1") and len(gains):
                claims.append(
                    check_claim(data, f"One iteration lowers the error of RaSE-{base}", gains)
                )
    return Reproduction(
        title="Tian and Feng (2021): random subspace ensemble classification",
        source="Y. Tian and Y. Feng, JMLR 22(45), Tables 1 and 4.",
        evidence="Primary: read in the paper.",
        protocol="200 members, each the best of 500 subspaces, without and with one iteration "
        "(RaSE1). Model 1 has 400 features and 1,000 test rows. For madelon, n of its 2,000 "
        "training rows train and the rest test.",
        departures=[
            "The paper has 200 replicates. Ours are 20 for LDA and the forest, 5 for k-NN at "
            "n = 200, and 1 for RaSE1-kNN on madelon at n = 1000; k-NN at other sizes was not run.",
            "Model 1's replicates are drawn from one pool of 20,000 rows.",
            "The paper's ranking of features is not checked: a sweep stores scores, not subspaces.",
            "Features are standardised on the training rows.",
            "The forest is ours, with 200 trees, not R's randomForest with its 500.",
        ],
        explanations=dict.fromkeys(["madelon n=200", "madelon n=1000"], MADELON_MISS),
        sections={"Claims": claims, "Test error (%)": figures},
        figures={
            "agreement": (
                "Test error (%).",
                partial(published_against_ours, theirs, errors.groupby("data").mean()),
            )
        },
    )
