"""A configuration of the sweep, and the words for it."""

import re
from typing import NamedTuple

HALF, TUNED, ALL = "half", "tuned", "1"
FORESTS = ("forest", "isolation_forest")
BASELINES = ("single", "bagging", *FORESTS)
FIXED_SIZE = re.compile(r"half|sqrt|d=\d+|[\d.]+(?:e-?\d+)?")

METHOD_NAMES = {
    "rsm": "RSM",
    "bagging": "Bagging",
    "forest": "Random forest",
    "isolation_forest": "Isolation forest",
    "single": "Single model",
    "patches": "Random patches",
    "extra_trees": "Extra trees",
    "boosting": "Boosting",
    "weighted_votes": "Weighted votes",
    "weighted_features": "Weighted features",
    "attribute_bagging": "Attribute bagging",
    "rase": "RaSE",
}
BASELINE_PHRASES = {
    "single": "a single model",
    "bagging": "bagging",
    "forest": "a random forest",
    "isolation_forest": "an isolation forest",
}
_DRAWS = {"true": "with replacement", "matched": "matched draws"}


class Setting(NamedTuple):
    """The columns of the scores table that name a configuration."""

    method: str
    learner: str
    ratio: str
    replace: str
    rows: str
    voting: str
    L: int

    @property
    def has_fixed_size(self) -> bool:
        return FIXED_SIZE.fullmatch(self.ratio) is not None

    @property
    def may_lack_size(self) -> bool:
        """Single models and whole estimators, whose L of 1 can stand beside any L."""
        return self.method == "single" or self.voting == "own"

    @property
    def size(self) -> str:
        """The subspace size in words."""
        named = {HALF: "d = D/2", TUNED: "tuned d", "sqrt": "d = sqrt(D)", ALL: "d = D"}
        if self.ratio.startswith("d="):
            return f"d = {self.ratio[2:]}"
        return named.get(self.ratio, f"d/D = {self.ratio}")

    @property
    def departures(self) -> list[str]:
        """How its sampling differs from the method's textbook form."""
        usual = self.ratio == HALF or (self.ratio == ALL and self.method != "rsm")
        return [
            *([] if usual else [self.size]),
            *([_DRAWS[self.replace]] if self.replace in _DRAWS else []),
            *([] if self.rows in (ALL, "") else [f"rows {self.rows}"]),
        ]

    @property
    def name(self) -> str:
        """Such as "RSM (tree)", "Random forest" or "RSM (knn, d/D = 0.25)"."""
        return contender_name(self.method, self.learner, *self.departures)

    @property
    def description(self) -> str:
        """Such as "d = D/2, L = 100, soft voting"."""
        sampling = dict.fromkeys([self.size, *self.departures])
        return ", ".join([*sampling, f"L = {self.L}", f"{self.voting} voting"])


def method_name(method: str) -> str:
    return METHOD_NAMES.get(method, method)


def contender_name(method: str, learner: str, *details: str) -> str:
    """A method with its learner, unless the learner goes without saying."""
    title = method_name(method)
    if learner.partition("(")[0] == method:
        title += learner.removeprefix(method)
    elif (method, learner) not in (("forest", "tree"), ("extra_trees", "extra_tree")):
        details = (learner, *details)
    return f"{title} ({', '.join(details)})" if details else title


def display_order(setting: Setting) -> tuple[object, ...]:
    """Known methods first, trees first, and k = 3 before k = 10."""
    known = list(METHOD_NAMES)
    position = known.index(setting.method) if setting.method in known else len(known)
    method, learner = (
        re.sub(r"(?<![\d.])\d+", lambda number: number[0].zfill(9), name) for name in setting[:2]
    )
    return position, method, setting.learner != "tree", learner, setting
