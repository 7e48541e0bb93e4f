"""One comparison has one verdict, in the answers, the ranking and the checks of claims."""

from pathlib import Path

import numpy as np
import pytest
from analysis.simulated import simulate

from rsm_bench.analysis import Scoreboard, answers, compare, load, merge, tables
from rsm_bench.analysis.reproduction.textbook import general_claims
from rsm_bench.analysis.shared_scores import scores_to_rank

RESULTS = Path(__file__).parents[2] / "results"
MIRRORED = {"better": "worse", "worse": "better"}
RIVALS = {
    "a single model": "Single model ({})",
    "bagging": "Bagging ({})",
    "a random forest": "Random forest",
}


@pytest.fixture(scope="module", params=["default", "reference"])
def board(request):
    return Scoreboard(load(RESULTS / request.param))


def test_the_ranking_repeats_the_verdicts_of_the_answers(board):
    n_checked = 0
    for shared in scores_to_rank(board):
        verdicts = {}
        for first, second, verdict in tables.pairwise(board, shared)[
            ["first", "second", "verdict"]
        ].to_numpy():
            verdicts[first, second] = verdict
            verdicts[second, first] = " ".join(MIRRORED.get(word, word) for word in verdict.split())
            assert shared.ranking.differs.loc[first, second] == verdict.endswith(
                ("better", "worse")
            )
        for finding in answers(board)[0].findings:
            pair = f"RSM ({finding.learner})", RIVALS.get(finding.rival, "").format(finding.learner)
            if pair in verdicts:
                assert verdicts[pair] == finding.verdict
                n_checked += 1
    assert n_checked >= 3


def test_the_checks_of_claims_repeat_them_too(board):
    checks = general_claims(board.study.parts[0])
    meaning = {
        "worse": "holds",
        "slightly worse": "holds",
        "not enough evidence": "not enough evidence",
    }
    findings = [
        finding for finding in answers(board)[0].findings if finding.rival == "a random forest"
    ]
    assert findings
    for finding in findings:
        [check] = [
            c
            for c in checks[f"Real data, {finding.learner}"]
            if c.item == "A random forest beats RSM"
        ]
        assert check.verdict == meaning.get(finding.verdict, "does not hold")


def test_no_method_is_better_beside_an_interval_that_spans_zero():
    result = compare(np.append(np.linspace(2, 3, 20), -40))
    assert result.p_adjusted < 0.01 and result.low < 0 < result.mean
    assert result.verdict == "not enough evidence"


@pytest.mark.parametrize("seed", range(5))
def test_a_reversed_comparison_is_the_mirror_image(seed):
    result = compare(np.random.default_rng(seed).normal(seed / 3 - 0.6, 0.7, 15))
    assert result.reversed().verdict == " ".join(
        MIRRORED.get(word, word) for word in result.verdict.split()
    )
    assert result.reversed().posterior == result.posterior[::-1]


def test_the_oracle_is_never_below_the_tuned_size():
    results = simulate(ratios=["0.25", "half", "tuned"])
    results.scores.loc[results.scores["ratio"] == "tuned", "accuracy"] += 0.05  # as if at d = D
    findings = [
        finding for finding in answers(Scoreboard(merge([results])))[1].findings if finding.numbers
    ]
    tuned, oracle = (finding.numbers["effect"] for finding in findings)
    assert oracle <= tuned + 1e-9 < -3
