from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from analysis.worked_examples import DEMSAR, FIVE_METHODS
from pytest import approx
from scipy import stats

from rsm_bench.analysis import critical_difference, friedman, rank
from rsm_bench.errors import UserError


def graded(seed, datasets=15, methods=6):
    scores = np.random.default_rng(seed).normal(0.5 * np.arange(methods), 1, (datasets, methods))
    return pd.DataFrame(scores).add_prefix("m")


def test_demsars_worked_example():
    result = rank(DEMSAR, "nemenyi")
    assert list(result.ranks[DEMSAR.columns]) == approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    assert result.omnibus.chi2 == approx(9.28, abs=0.005)
    assert result.omnibus.f == approx(3.69, abs=0.005)
    assert result.omnibus.p == approx(stats.f.sf(3.69, 3, 39), abs=1e-3)
    assert critical_difference(4, 14) == approx(1.25, abs=0.005)
    assert critical_difference(4, 14, alpha=0.1) == approx(1.12, abs=0.005)
    assert result.groups == [list(result.ranks.index)]


def test_demsars_two_groups_at_the_ten_percent_level():
    assert rank(DEMSAR, "nemenyi", alpha=0.1).groups == [
        ["C4.5+m+cf", "C4.5+m", "C4.5+cf"],
        ["C4.5+cf", "C4.5"],
    ]


def test_only_the_mean_rank_test_is_swayed_by_third_parties():
    assert rank(FIVE_METHODS, "nemenyi").differs.loc["A", "B"]
    assert rank(FIVE_METHODS, "wilcoxon").p.loc["A", "B"] == 1
    assert rank(FIVE_METHODS[["A", "B"]], "nemenyi").p.loc["A", "B"] == approx(1)


def test_friedman_matches_scipy_without_ties():
    scores = graded(0)
    assert friedman(scores).chi2 == approx(stats.friedmanchisquare(*scores.T.values).statistic)


def test_unanimous_datasets_reject_without_dividing_by_zero():
    assert friedman([[1, 2, 3]] * 8).p == 0


def test_post_hoc_tests_match_scikit_posthocs():
    posthocs = pytest.importorskip("scikit_posthocs")
    scores = graded(1)
    expected = {
        "nemenyi": posthocs.posthoc_nemenyi_friedman(scores),
        "wilcoxon": posthocs.posthoc_wilcoxon(
            scores.melt(), "value", "variable", method="exact", p_adjust="holm"
        ),
    }
    for posthoc, oracle in expected.items():
        p = rank(scores, posthoc).p.loc[oracle.index, oracle.columns].fillna(1)
        assert p.to_numpy() == approx(oracle.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("posthoc", ["wilcoxon", "nemenyi"])
def test_family_wise_error_among_equal_methods(posthoc):
    rng, trials, alpha = np.random.default_rng(0), 500, 0.05
    errors = []
    for _ in range(trials):
        scores = rng.uniform(60, 90, (14, 1)) + rng.standard_t(3, (14, 5)).round(1)
        errors.append(rank(pd.DataFrame(scores), posthoc, alpha).differs.any(axis=None))
    assert 0 < np.mean(errors) < alpha + 3 * np.sqrt(alpha * (1 - alpha) / trials)


def test_no_bar_spans_a_pair_that_differs():
    bars = 0
    for seed in range(40):
        result = rank(graded(seed, datasets=12).round())
        for group in result.groups:
            spanned = result.ranks[result.ranks.between(*result.ranks[[group[0], group[-1]]])]
            assert not any(result.differs.loc[pair] for pair in combinations(spanned.index, 2))
            bars += 1
    assert bars > 40


def test_five_datasets_get_ranks_but_no_test():
    result = rank(graded(0, datasets=5))
    assert (len(result.ranks), result.omnibus, result.groups) == (6, None, [])
    assert not result.differs.any(axis=None)


def test_holes_and_unknown_tests_are_refused():
    with pytest.raises(UserError, match="every method on every dataset"):
        rank(pd.DataFrame([[1, np.nan], [1, 2]]))
    with pytest.raises(UserError, match="Did you mean 'nemenyi'"):
        rank(DEMSAR, "nemeny")
