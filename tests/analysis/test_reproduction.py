import numpy as np
import pytest
from scipy import stats

from rsm_bench.analysis import compare
from rsm_bench.analysis.reproduction.checks import check_across, check_claim, check_figure


def test_a_true_figure_is_missed_once_in_a_hundred_and_a_false_one_is_caught():
    rng = np.random.default_rng(0)

    def share_reproduced(shift):
        checks = [
            check_figure("", "", rng.normal(shift, 50**-0.5), rng.normal(size=10), 50, decimals=6)
            for _ in range(2000)
        ]
        return np.mean([check.verdict == "reproduced" for check in checks])

    assert share_reproduced(0) == pytest.approx(0.99, abs=0.007)
    assert share_reproduced(2.5) < 0.01


def test_a_few_replicates_reproduce_nothing():
    assert check_figure("", "", 1.0, [0.0, 2.0], 50).verdict == "not enough evidence"


def test_a_claim_is_judged_by_students_test():
    rng = np.random.default_rng(0)
    for shift in np.linspace(-2, 2, 50):
        sample = rng.normal(shift, size=8)
        test = stats.ttest_1samp(sample, 0)
        expected = "holds" if test.statistic > 0 else "does not hold"
        assert check_claim("", "", sample).verdict == (
            expected if test.pvalue < 0.01 else "not enough evidence"
        )


@pytest.mark.parametrize(
    ("gains", "expected", "verdict"),
    [
        (np.arange(2, 10), "better", "holds"),
        (np.arange(2, 10), "equivalent", "does not hold"),
        (-np.arange(2, 10), "no worse", "does not hold"),
        (np.linspace(-0.2, 0.2, 9), "equivalent", "holds"),
        (np.arange(2, 7), "better", "not enough evidence"),
    ],
)
def test_claims_across_datasets(gains, expected, verdict):
    assert check_across("", compare(gains), expected).verdict == verdict
