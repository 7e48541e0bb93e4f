"""Ho (1998): `rsm-bench run experiment=ho1998 size=full`."""

from functools import partial
from typing import Any

import seaborn as sns

from rsm_bench.analysis.reproduction.checks import (
    FAILS,
    HOLDS,
    Check,
    Reproduction,
    check_claim,
    replicates,
)
from rsm_bench.results import Results

COLOURS = {"rsm": "#0072B2", "bagging": "#E69F00", "adaboost": "#D55E00"}


def claims(results: Results, dataset: str) -> list[Check]:
    sizes = sorted(set(results.scores.query("method == 'rsm'")["L"]))

    def points(method: str, measure: str = "accuracy", **labels: Any) -> Any:
        rows = results.scores.query("method == @method")
        labels = {"L": rows["L"].max(), "ratio": "half" if method == "rsm" else "1"} | labels
        return 100 * replicates(results, measure, dataset=dataset, method=method, **labels)

    def beats(claim: str, first: Any, second: Any) -> Check:
        # Repeats share one test set. Its own sampling variance is at most this.
        n_test = results.manifest["datasets"][dataset]["test_rows"]
        variance = 100 * (200 - first.mean() - second.mean()) / n_test
        return check_claim(dataset, claim, first - second, variance)

    rsm, training = points("rsm"), points("rsm", "second_score").mean()
    ratios = set(results.scores.query("method == 'rsm'")["ratio"])
    regret = max(points("rsm", ratio=ratio).mean() for ratio in ratios) - rsm.mean()
    return [
        beats("RSM beats one tree", rsm, points("single")),
        beats("RSM beats bagging", rsm, points("bagging")),
        beats("RSM beats boosting", rsm, points("adaboost")),
        beats(f"Accuracy rises from L = 5 to {sizes[-1]}", rsm, points("rsm", L=5)),
        check_claim(
            dataset,
            "Subspace trees agree less than bagged trees",
            points("bagging", "agreement") - points("rsm", "agreement"),
        ),
        Check(
            dataset,
            "Training accuracy is kept",
            "100",
            f"{training:.2f}",
            "0.5",
            HOLDS if training >= 99.5 else FAILS,
        ),
        Check(
            dataset,
            "D/2 is close to the best d (oracle, no test)",
            "0",
            f"{regret:.2f} behind",
            "1",
            HOLDS if regret <= 1 else FAILS,
        ),
    ]


def errors_against_size(results: Results, ax: Any) -> None:
    scores = results.scores.query("method != 'single' and ratio in ('half', '1')")
    scores = scores[scores["dataset"] != "shuttle"]
    sns.lineplot(
        scores.assign(error=100 * (1 - scores["accuracy"])),
        x="L", y="error", hue="method", style="dataset", palette=COLOURS, errorbar=None, ax=ax,
    )  # fmt: skip
    ax.set(xscale="log", ylabel="test error (%)")
    sns.move_legend(ax, "upper left", bbox_to_anchor=(1, 1))


def analyse(results: Results) -> Reproduction:
    return Reproduction(
        title="Ho (1998): the random subspace method for decision forests",
        source="T. K. Ho, IEEE TPAMI 20(8), 832-844.",
        evidence="Claims only. They come from the abstract and from lecture notes on the figures; "
        "the paper's numbers were not available, and its protocol was not checked against it.",
        protocol="The standard training and test sets of four Statlog datasets; unpruned trees; "
        "d = D/2; up to 100 trees whose leaf frequencies are averaged. Differences are in points "
        "of accuracy, and their error covers both the seeds and the test set.",
        departures=[
            "Trees are binary CART with the entropy criterion, not C4.5.",
            "Boosting is scikit-learn's AdaBoost (SAMME) with at least two rows in a leaf.",
            "Without a letter file in Statlog's order in data_dir, the first 15,000 rows in UCI's "
            "order are the training set.",
        ],
        sections={name: claims(results, name) for name in results.manifest["datasets"]},
        figures={
            "size": (
                "Test error against L. shuttle, always under 1%, is left out.",
                partial(errors_against_size, results),
            )
        },
    )
