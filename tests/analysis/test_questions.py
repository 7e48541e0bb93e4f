import pytest
from analysis.simulated import GAINS, REPLACEMENT_COST, simulate
from pytest import approx
from scipy import stats

from rsm_bench.analysis import Scoreboard, answers, merge


def answered(results, **options):
    return {answer.topic: answer for answer in answers(Scoreboard(merge([results]), **options))}


@pytest.fixture(scope="module")
def full():
    grid = {"ratios": ["0.25", "half", "tuned"], "replaces": ["false", "true", "matched"]}
    return answered(simulate(24, sizes=[1, 5, 25, 50, 100], votings=["soft", "hard"], **grid))


def test_the_planted_gains_over_the_baselines_are_found(full):
    findings = full["baselines"].findings
    assert [finding.claim for finding in findings] == [
        "RSM beats a single model",
        "RSM beats bagging",
        "RSM loses to a random forest",
        "Tuned RSM loses to a tuned random forest",
    ]
    for finding, method in zip(findings, ["single", "bagging", "forest"], strict=False):
        assert finding.numbers["effect"] == approx(100 * (GAINS["rsm"] - GAINS[method]), abs=0.7)
        assert "95% interval" in finding.evidence and "24 datasets" in finding.evidence


def test_the_numbers_of_a_sentence_come_from_dataset_means():
    results = simulate(9, methods=["rsm", "extra"])
    results.scores.loc[results.scores["method"] == "extra", ["method", "learner"]] = (
        "single",
        "tree",
    )
    means = results.scores.pivot_table("accuracy", "dataset", "method")
    gains = 100 * (means["rsm"] - means["single"])
    (finding,) = answered(results)["baselines"].findings
    assert finding.numbers["effect"] == approx(gains.mean())
    assert finding.numbers["wins"] == (gains > 0).sum()
    assert finding.numbers["p"] == approx(stats.wilcoxon(gains).pvalue)


def test_a_full_grid_leaves_no_gap(full):
    assert [answer.gaps for answer in full.values()] == [[]] * 5


def test_a_minimal_grid_says_what_to_add():
    minimal = answered(simulate(methods=["rsm"], ratios=["0.25"]))
    assert not any(answer.findings for answer in minimal.values())
    gaps = {topic: " ".join(answer.gaps) for topic, answer in minimal.items()}
    assert "there is no headline" in gaps["baselines"]
    assert "add half to ratio" in gaps["subspace size"]
    assert "replace=[false,true,matched]" in gaps["replacement"]


def test_the_oracle_is_labelled_gets_no_test_and_names_where_the_rule_fails():
    results = simulate(ratios=["0.25", "half"])
    results.scores.loc[
        results.scores.eval("dataset == 'set-03' and ratio == '0.25'"), "accuracy"
    ] = 1
    oracle, failures = answered(results)["subspace size"].findings
    assert oracle.verdict == failures.verdict == "oracle"
    assert oracle.numbers["effect"] < 0 and "p" not in oracle.numbers
    assert "on 1 of 8 datasets: set-03" in str(failures) and "best at d/D = 0.25" in str(failures)


def test_replacement_is_judged_at_equal_d_and_at_equal_distinct_features(full):
    equal_d, equal_distinct = full["replacement"].findings
    assert equal_d.verdict == "slightly worse"
    assert equal_d.numbers["effect"] == approx(-100 * REPLACEMENT_COST, abs=0.1)
    assert "80% of the drawn features are distinct" in equal_d.evidence
    assert equal_distinct.claim.startswith("At an equal number of distinct features")


@pytest.mark.parametrize(
    ("rope", "claim"),
    [(3, "L = 5 is enough"), (1, "L = 25 is enough"), (0.05, "Even L = 25 is not within")],
)
def test_the_size_that_is_enough_follows_the_rope(rope, claim):
    # The simulated loss is 10 / L points.
    answer = answered(simulate(15, sizes=[1, 5, 25, 100]), rope=rope)["size and voting"]
    assert answer.findings[0].claim.startswith(claim)


def test_equal_votings_are_found_equivalent(full):
    claim = full["size and voting"].findings[-1].claim
    assert claim == "Soft voting is practically equivalent to hard voting"


def test_only_the_planted_trend_is_found(full):
    verdicts = [finding.verdict for finding in full["where and why"].findings]
    assert verdicts == ["not enough evidence", "not enough evidence", "rises", "worse", "higher"]


def test_regression_members_are_compared_as_log_ratios():
    *_, quality, diversity = answered(simulate(12, task="regression"))["where and why"].findings
    assert (quality.verdict, diversity.verdict) == ("worse", "higher")
    assert diversity.numbers["effect"] == approx(69, abs=10)  # twice the ambiguity


def test_related_datasets_count_once():
    names = [f"{family}[noise={n}]" for family in "abcde" for n in range(4)]
    finding = answered(simulate(names))["baselines"].findings[0]
    assert finding.verdict == "not enough evidence"
    assert "20 datasets in 5 families" in finding.evidence


def test_added_features_are_judged_within_families():
    results = simulate([f"{family}[noise={n}]" for family in "abcdefghi" for n in (0, 9)])
    for name, facts in results.manifest["datasets"].items():
        facts["attributes"] = 500 if "9" in name else 10
    noisy_rsm = results.scores["dataset"].str.contains("9") & (results.scores["method"] == "rsm")
    results.scores.loc[noisy_rsm, "accuracy"] -= 0.1
    (finding,) = [f for f in answered(results)["where and why"].findings if "widest" in f.claim]
    assert finding.verdict == "lower"


def test_one_dataset_supports_a_claim_about_itself_only():
    finding = answered(simulate(1, folds=10))["baselines"].findings[0]
    assert finding.verdict == "not enough evidence"
    assert finding.claim == "RSM beats a single model on set-00; not enough evidence for other data"
    assert "corrected t-test" in finding.evidence


def test_a_change_of_combiner_is_never_silent():
    study = merge([simulate(), simulate(learners=["svm"], methods=["rsm"], votings=["hard"])])
    (finding,) = answers(Scoreboard(study))[0].by_learner["svm"]
    assert "hard against soft voting" in finding.evidence
