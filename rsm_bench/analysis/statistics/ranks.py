"""Many methods on many datasets: mean ranks, the Friedman test and the tests that follow it."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rsm_bench.analysis.statistics.paired import DECIMALS, MIN_DATASETS, holm, wilcoxon
from rsm_bench.errors import UserError, unknown

POSTHOC_TESTS = {"wilcoxon": "Wilcoxon signed-rank tests with Holm", "nemenyi": "Nemenyi test"}


class Friedman(NamedTuple):
    """Friedman's statistic, Iman and Davenport's F, and the p-value of that F."""

    chi2: float
    f: float
    p: float


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Each column's mean rank over the rows. The highest score has rank 1; ties share ranks."""
    return scores.round(DECIMALS).rank(axis=1, ascending=False).mean()


def friedman(scores: ArrayLike) -> Friedman:
    """Friedman's test without a tie correction, as in Demšar (2006).

    Parameters
    ----------
    scores : array-like of shape (n_datasets, n_methods)
        A complete table.

    Returns
    -------
    Friedman
        The statistic `chi2`, Iman and Davenport's `f`, and the `p` of that F.
    """
    table = pd.DataFrame(scores)
    n, k = table.shape
    chi2 = float(12 * n / (k * (k + 1)) * ((mean_ranks(table) - (k + 1) / 2) ** 2).sum())
    disagreement = n * (k - 1) - chi2
    f = (n - 1) * chi2 / disagreement if disagreement > 1e-9 else np.inf
    return Friedman(chi2, f, float(scipy.special.fdtrc(k - 1, (k - 1) * (n - 1), f)))


def critical_difference(methods: int, datasets: int, alpha: float = 0.05) -> float:
    """The gap in mean ranks at which Nemenyi's test separates two methods.

    Parameters
    ----------
    methods : int
        How many methods are ranked.
    datasets : int
        On how many independent datasets.
    alpha : float, default=0.05
        The level of the test.

    Returns
    -------
    float
        The critical difference.

    Examples
    --------
    >>> round(critical_difference(methods=4, datasets=14), 2)
    1.25
    """
    q = scipy.stats.studentized_range.ppf(1 - alpha, methods, np.inf)
    return float(q * _rank_error(methods, datasets))


def _rank_error(methods: int, datasets: int) -> float:
    return float(np.sqrt(methods * (methods + 1) / (12 * datasets)))


@dataclass(frozen=True)
class Ranking:
    """Methods from best to worst, as `rank` gives them.

    Attributes
    ----------
    ranks : Series
        Each method's mean rank, where 1 is the best.
    n : int
        The number of datasets.
    omnibus : Friedman or None
        None with fewer than three methods or six datasets.
    p : DataFrame
        The adjusted p-value of each pair; NaN where no test was made.
    differs : DataFrame
        For each pair, whether the two differ.
    posthoc : str
        The test of the pairs.
    alpha : float
        Its level.
    """

    ranks: pd.Series
    n: int
    omnibus: Friedman | None
    p: pd.DataFrame
    differs: pd.DataFrame
    posthoc: str
    alpha: float

    @property
    def groups(self) -> list[list[str]]:
        """The longest runs of neighbours among which no pair differs."""
        ranks, differs = self.ranks.to_numpy(), self.differs.to_numpy()
        # A bar touches every method at a rank, so a run never splits tied methods.
        borders = [0, *(np.flatnonzero(np.diff(ranks) > 1e-9) + 1), len(ranks)]
        groups, covered = [], 0
        for start in borders[:-1]:
            stop = max(end for end in borders if not differs[start:end, start:end].any())
            if stop > max(covered, start + 1):
                groups.append(list(self.ranks.index[start:stop]))
                covered = stop
        return groups if self.n >= MIN_DATASETS else []


def rank(scores: pd.DataFrame, posthoc: str = "wilcoxon", alpha: float = 0.05) -> Ranking:
    """Rank methods over datasets, and test which pairs differ.

    Parameters
    ----------
    scores : DataFrame of shape (n_datasets, n_methods)
        A complete table, in which higher is better.
    posthoc : {"wilcoxon", "nemenyi"}, default="wilcoxon"
        The test that separates the pairs of a ranking. Wilcoxon's has Holm's correction.
    alpha : float, default=0.05
        The level of the test.

    Returns
    -------
    Ranking
        The mean ranks and the tests.

    Examples
    --------
    >>> scores = pd.DataFrame({"single": [0.7, 0.8], "rsm": [0.8, 0.9]})
    >>> rank(scores).ranks.to_dict()
    {'rsm': 1.0, 'single': 2.0}
    """
    if posthoc not in POSTHOC_TESTS:
        raise unknown("post-hoc test", posthoc, POSTHOC_TESTS)
    if scores.empty or scores.isna().any(axis=None):
        raise UserError("A ranking needs every method on every dataset. Drop incomplete rows.")
    ranks = mean_ranks(scores).sort_values(kind="stable")
    n, k = scores.shape
    p = np.full((k, k), np.nan)
    testable = n >= MIN_DATASETS and k > 1
    if testable:
        first, second = np.transpose(list(combinations(range(k), 2)))
        if posthoc == "wilcoxon":
            columns = scores[ranks.index].to_numpy().T
            adjusted = holm([wilcoxon(gains).p for gains in columns[first] - columns[second]])
        else:
            gaps = ranks.to_numpy()[second] - ranks.to_numpy()[first]
            adjusted = scipy.stats.studentized_range.sf(gaps / _rank_error(k, n), k, np.inf)
        p[first, second] = p[second, first] = adjusted
    omnibus = friedman(scores) if testable and k > 2 else None
    table = pd.DataFrame(p, ranks.index, ranks.index)
    # Among three or more methods, no pair differs unless Friedman rejects.
    differs = (table < alpha) & (omnibus is None or omnibus.p < alpha)
    return Ranking(ranks, n, omnibus, table, differs, posthoc, alpha)
