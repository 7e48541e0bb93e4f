from dataclasses import replace

import pandas as pd
import pytest
from analysis.simulated import broken, simulate

from rsm_bench.analysis import comparable, load, merge
from rsm_bench.errors import UserError
from rsm_bench.results import write_results


def test_cells_held_by_two_folders_count_once(tmp_path):
    write_results(simulate(3), tmp_path / "a")
    write_results(simulate(4), tmp_path / "b")
    study = load(tmp_path / "a", tmp_path / "b")
    pd.testing.assert_frame_equal(study.scores, simulate(4).scores)
    assert study.conflicts == 0


@pytest.mark.parametrize(("key", "what"), [("digest", "data"), ("folds_digest", "folds")])
def test_one_name_for_different_data_or_folds_is_refused(key, what):
    other = simulate(3, name="other")
    other.manifest["datasets"]["set-01"][key] = "changed"
    with pytest.raises(UserError, match=rf"'set-01' has different {what} .*\(other\)"):
        merge([simulate(3), other])


def test_a_finished_cell_replaces_a_failed_one():
    study = merge([broken(simulate(2), "method == 'rsm'"), simulate(2)])
    assert set(study.scores["status"]) == {"ok"}


def test_disagreeing_cells_are_counted_and_the_first_is_kept():
    first = simulate(2)
    second = replace(first, scores=first.scores.assign(accuracy=0.5))
    study = merge([first, second])
    assert study.conflicts == len(first.scores)
    assert study.scores["accuracy"].equals(first.scores["accuracy"])


def test_the_same_data_under_two_names_is_one_family():
    results = simulate(["sonar", "sonar[noise=5]", "copy", "wine"])
    facts = results.manifest["datasets"]
    facts["copy"]["digest"] = facts["sonar"]["digest"]
    families = merge([results]).datasets["family"]
    assert families["sonar"] == families["sonar[noise=5]"] == families["copy"] != families["wine"]


def test_nothing_to_load_is_refused():
    with pytest.raises(UserError, match="at least one folder"):
        load()


def with_model(results, **identity):
    results.manifest["models"] = {"classification": {"rsm/tree": identity}}
    return results


@pytest.mark.parametrize("part", ["learner", "method"])
def test_one_name_for_two_models_is_refused_even_on_other_datasets(part):
    first = with_model(simulate(["a", "b"]), **{part: "one"})
    with pytest.raises(UserError, match="'rsm/tree' has different"):
        merge([first, with_model(simulate(["c"]), **{part: "another"})])
    assert len(merge([first, with_model(simulate(["c"]), **{part: "one"})]).datasets) == 3


def test_a_namesake_in_the_study_to_rank_against_is_left_out():
    ours, other = (with_model(simulate(2), learner=code) for code in ("one", "another"))
    shared = comparable(ours, other)
    assert set(shared.scores["method"]) == {"bagging", "forest", "single"}
    assert shared.manifest["namesakes"] == ["rsm/tree"]


def test_sizes_that_were_tuned_by_different_metrics_are_not_pooled():
    first, second = (simulate([name], ratios=["tuned"]) for name in "ab")
    second.manifest["metric"] = "mcc"
    with pytest.raises(UserError, match="metrics to choose by"):
        merge([first, second])
