from dataclasses import dataclass, replace

import pytest
from analysis.simulated import broken, simulate

from rsm_bench.analysis import Study, merge, summary_table


def test_a_study_shows_the_terminals_table():
    study = merge([simulate(3)])
    heading, _, *rows = repr(study).splitlines()
    assert heading == "Study 'simulated': 3 datasets, 4 configurations, 36 fold scores"
    for row, (method, score) in zip(
        rows, summary_table(study)[["method", "score"]].values, strict=True
    ):
        assert method in row and str(score) in row


def test_a_dataclass_that_extends_a_study_shows_the_same():
    @dataclass(frozen=True, eq=False)
    class Extended(Study):
        further: object = None

    study = merge([simulate(2)])
    assert repr(Extended(**vars(study), further=1)) == repr(study)


def test_a_notebook_gets_the_users_text_as_text():
    results = simulate(2, learners=["<i>"], name="<u>")
    html = merge([broken(results, "method == 'single'", reason="<script>")])._repr_html_()
    assert "<td>RSM (&lt;i&gt;)</td>" in html
    for tag in "u", "script":
        assert f"&lt;{tag}&gt;" in html and f"<{tag}>" not in html
    assert "nan" not in html.lower() and "NA" not in html


@pytest.mark.parametrize("show", [repr, Study._repr_html_])
def test_a_study_in_which_nothing_finished_says_why(show):
    results = simulate(2)
    assert "24 failed: no memory" in show(merge([broken(results, "L > 0", reason="no memory")]))
    empty = merge([replace(results, scores=results.scores[:0])])
    assert "No configuration finished" in show(empty)


def test_a_study_of_many_methods_stays_short():
    study = merge([simulate(1, methods=["rsm"], learners=[f"mine{i}" for i in range(30)])])
    assert repr(study).splitlines()[22:] == ["And 10 more: see analysis.summary_table."]
