"""Breiman (2001): `rsm-bench run experiment=breiman2001 size=full data_dir=FOLDER`."""

from functools import partial

import pandas as pd

from rsm_bench.analysis.figures.agreement import published_against_ours
from rsm_bench.analysis.reproduction.checks import Reproduction, check_figure, published
from rsm_bench.results import Results

SINGLE_INPUT = "tree(max_features=1)"
N_PUBLISHED = {"letter": 1, "satimage": 1} | dict.fromkeys(
    ["waveform", "twonorm", "threenorm", "ringnorm"], 50
)
GENERATED_MISS = (
    "On twonorm and ringnorm our errors are lower than published. The trees are not the cause: on "
    "50 fresh samples, scikit-learn's forest with one feature at each node errs 3.63 ± 0.05 and "
    "4.59 ± 0.10. Our training sets have equal classes, and drawing each row's class at random "
    "adds about 0.1. The rest is unexplained; both published rows are second-hand."
)


def analyse(results: Results) -> Reproduction:
    theirs, scores = published("breiman2001"), results.scores.query("status == 'ok'")
    scores = scores.assign(
        dataset=scores["dataset"].str.removesuffix("[n=300]"), error=100 * (1 - scores["accuracy"])
    )
    split = ["dataset", "repeat"]
    is_best = scores["second_score"] == scores.groupby(split)["second_score"].transform("max")
    chosen = {
        "Forest-RI selection": is_best,
        "Forest-RI single input": scores["learner"] == SINGLE_INPUT,
    }
    ours = pd.DataFrame(
        {name: scores[rows].groupby(split)["error"].mean() for name, rows in chosen.items()}
    )
    checks = [
        check_figure(
            dataset, method, value, splits[method], N_PUBLISHED.get(dataset, 100), decimals=1
        )
        for dataset, splits in ours.groupby("dataset")
        for method, value in theirs.loc[dataset].items()
    ]
    return Reproduction(
        title="Breiman (2001): random forests with random inputs",
        source="L. Breiman, Random Forests, Machine Learning 45, Table 2.",
        evidence="Second-hand. glass, diabetes, sonar and ionosphere agree in two transcriptions; "
        "the other rows rest on lecture notes alone, and the splits of the larger and the "
        "generated sets were not checked against the paper.",
        protocol="A random tenth is held out 100 times. 100 unpruned trees on bootstrap samples "
        "vote, with one feature at each node (single input) or int(log2 D + 1); selection takes "
        "the forest with the lower out-of-bag error. letter and satimage use their standard "
        "splits, and the generated sets 300 training and 3,000 test rows, 50 times.",
        departures=[
            "A nominal attribute is one-hot encoded, where Breiman splits on random subsets "
            "of its values.",
            "Missing numbers get the training median, and a missing nominal value is a level.",
            "As in scikit-learn, a node whose drawn features are all constant draws again.",
            "Where the out-of-bag errors tie, the two forests' test errors are averaged.",
            "letter and satimage are repeated with ten seeds. ecoli, liver and zip-code were "
            "not at hand.",
        ],
        explanations=dict.fromkeys(["twonorm", "ringnorm"], GENERATED_MISS),
        sections={"Test error (%)": checks},
        figures={
            "agreement": (
                "Test error (%): two points for each dataset.",
                partial(published_against_ours, theirs, ours.groupby("dataset").mean()),
            )
        },
    )
