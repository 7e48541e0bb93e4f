"""The claims about RSM that any study with real datasets can test."""

import pandas as pd

from rsm_bench.analysis.reproduction import Check, check_across
from rsm_bench.results import Results


def general_claims(results: Results, without_family: str = "") -> dict[str, list[Check]]:
    """For each learner, at the headline L, with soft votes where there are any."""
    families = {name: own["family"] for name, own in results.manifest["datasets"].items()}
    scores = results.scores.assign(family=results.scores["dataset"].map(families))
    size = results.manifest["headline_L"] or scores["L"].max()
    scores = scores[(scores["family"] != without_family) & scores["L"].isin([1, size])]
    setting = ["method", "learner", "ratio", "replace"]
    scores = scores[scores["voting"] == scores.groupby(setting)["voting"].transform("max")]
    by_dataset = 100 * scores.groupby([*setting, "family", "dataset"])["accuracy"].mean(
        skipna=False
    )
    table = by_dataset.unstack(setting)
    forest = ("forest", "tree", "1", "false")
    sections: dict[str, list[Check]] = {}
    for learner in dict.fromkeys(scores.query("method == 'rsm'")["learner"]):
        rsm, bagging = ("rsm", learner, "half", "false"), ("bagging", learner, "1", "false")
        repeated = ("rsm", learner, "half", "true")
        claims = [
            ("RSM beats a single model", rsm, ("single", learner, "1", "false"), "better"),
            (
                "d = D/2 is as good as a tuned d",
                rsm,
                ("rsm", learner, "tuned", "false"),
                "no worse",
            ),
            ("A random forest beats RSM", forest, rsm, "better"),
            ("A random forest beats bagging", forest, bagging, "better"),
            ("Replacement changes nothing at equal d", repeated, rsm, "equivalent"),
            (
                "Repeated features change nothing",
                repeated,
                ("rsm", learner, "half", "matched"),
                "equivalent",
            ),
        ]
        sections[f"Real data, {learner}"] = [
            check_across(claim, gains, expected)
            for claim, first, second, expected in claims
            if first in table
            and second in table
            and len(gains := _by_family(table[first] - table[second]))
        ]
    return sections


def _by_family(gains: pd.Series) -> pd.Series:
    return gains.dropna().groupby("family").mean()
