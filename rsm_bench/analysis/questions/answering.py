"""The researcher's questions, answered from a scoreboard."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from rsm_bench.analysis import lineup
from rsm_bench.analysis.questions.explanations import where_and_why
from rsm_bench.analysis.questions.findings import (
    Answer,
    Contrast,
    Finding,
    contrast_of,
    counted,
    effect,
    effect_numbers,
    judge,
    listed,
    lone_fold_test,
    summarise,
)
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import BASELINE_PHRASES, FORESTS, Setting
from rsm_bench.analysis.statistics.paired import MIN_DATASETS, NOT_ENOUGH
from rsm_bench.sizes import HALF, TUNED, Replace


def answers(board: Scoreboard) -> list[Answer]:
    """Answer the report's five questions about RSM.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.

    Returns
    -------
    list of Answer
        Each has a `question`, its `findings`, and `gaps` that say what the sweep lacks for a full
        answer. The list is empty if the study has no RSM results.

    Examples
    --------
    >>> from rsm_bench.analysis import Scoreboard, answers, load
    >>> board = Scoreboard(load("results/default"))
    >>> answer = answers(board)[0]
    >>> answer.question
    'Does RSM beat a single model, bagging and a random forest?'
    >>> print(answer.findings[0])
    RSM beats a single model: +... points (95% interval ...).
    """
    headlines = [lineup.rsm_headline(board, learner) for learner in lineup.learners(board)]
    questions = [_against_baselines, _rule_of_thumb, _replacement, _size_and_votes, where_and_why]
    return [question(board, headlines) for question in questions] if headlines else []


def _against_baselines(board: Scoreboard, headlines: list[Setting]) -> Answer:
    contrasts = [contrast for rsm in headlines for contrast in _baseline_contrasts(board, rsm)]
    forest = "isolation_forest" if board.task == "detection" else "forest"
    compared = {(contrast.learner, contrast.second) for contrast in contrasts}
    lacking: dict[str, list[str]] = {}
    for method in ("single", "bagging", forest):
        rival = BASELINE_PHRASES[method]
        if learners := [rsm.learner for rsm in headlines if (rsm.learner, rival) not in compared]:
            lacking.setdefault(listed(learners), []).append(method)
    gaps = [
        f"For {names}, no results of method {', '.join(methods)} share RSM's datasets and L."
        for names, methods in lacking.items()
    ]
    stand_ins = [rsm for rsm in headlines if rsm.ratio not in (HALF, TUNED)]
    if others := [f"{rsm.learner} at {rsm.size}" for rsm in stand_ins]:
        gaps.append(
            "Without results at d = D/2 or a tuned d there is no headline. The size nearest D/2 "
            f"stands in, whatever it scored: {listed(others)}."
        )
    question = f"Does RSM beat a single model, bagging and {BASELINE_PHRASES[forest]}?"
    return Answer("baselines", question, judge(board, contrasts), gaps)


def _baseline_contrasts(board: Scoreboard, rsm: Setting) -> Iterator[Contrast]:
    for method, pair in lineup.baselines(board, rsm).items():
        ours, theirs = pair
        remarks = _remark_on_size(rsm, ours)
        if method != "single" and theirs.voting not in (ours.voting, "own"):
            remarks.append(f"{ours.voting} against {theirs.voting} voting")
        if method in FORESTS and ours.ratio == TUNED:
            remarks.append(f"the forest is {'also' if theirs.ratio == TUNED else 'not'} tuned")
        subject = f"RSM with {ours.size}" if ours.ratio != HALF else "RSM"
        yield contrast_of(board, pair, subject, BASELINE_PHRASES[method], "; ".join(remarks))
    if rsm.ratio != TUNED and (tuned := _versus(board, rsm, ratio=TUNED)):
        forests = lineup.baselines(board, tuned[0]).get("forest")
        if forests and forests[1].ratio == TUNED:
            remark = "; ".join(_remark_on_size(rsm, forests[0]))
            yield contrast_of(board, forests, "tuned RSM", "a tuned random forest", remark)


def _remark_on_size(headline: Setting, used: Setting) -> list[str]:
    return [f"at L = {used.L}"] if used.L != headline.L else []


def _versus(board: Scoreboard, rsm: Setting, **change: Any) -> lineup.Pair | None:
    """`rsm` with one thing changed, and `rsm` itself, at equal L."""
    return lineup.at_equal_size(board, rsm._replace(**change), rsm)


def _rule_of_thumb(board: Scoreboard, headlines: list[Setting]) -> Answer:
    halves = [rsm for rsm in headlines if rsm.ratio == HALF]
    contrasts, hindsight = [], []
    for rsm in halves:
        if pair := _versus(board, rsm, ratio=TUNED):
            remark = "; ".join(_remark_on_size(rsm, pair[1]))
            contrasts.append(contrast_of(board, (pair[1], pair[0]), "d = D/2", "a tuned d", remark))
        hindsight += _oracle(board, rsm)
    gaps = []
    if not halves:
        gaps.append("The sweep has no results at d = D/2: add half to ratio.")
    elif not contrasts:
        gaps.append("No d was tuned inside the training folds: add tuned to ratio.")
    if halves and not hindsight:
        gaps.append("The oracle needs other ratios, as in ratio=[0.25,half,0.75].")
    failures = [
        finding
        for contrast in contrasts
        for finding in _failures(board, contrast.learner, contrast.gains, "a tuned d")
    ]
    findings = [*judge(board, contrasts), *failures, *hindsight]
    return Answer("subspace size", "How much does the rule d = D/2 lose?", findings, gaps)


def _oracle(board: Scoreboard, rsm: Setting) -> list[Finding]:
    half, *others = grid = lineup.oracle_choices(board, rsm)
    points = board.table(grid).dropna(subset=[0]).dropna(thresh=2)
    n_fixed = sum(setting.has_fixed_size for setting in grid)
    if points.empty or n_fixed < 2:
        return []
    gains = points[0] - points.max(axis=1)
    best = points.idxmax(axis=1).map(lambda column: grid[column].size)
    result = summarise(board, gains)
    details = [*_remark_on_size(rsm, half), "hindsight flatters, so no test is made"]
    evidence = effect(result, gains, board.metric.unit, details)
    choices = f"{n_fixed} sizes{' and the tuned d' if others[-1].ratio == TUNED else ''}"
    claim = f"d = D/2 against the oracle, the best of {choices} on the test folds"
    return [
        Finding(rsm.learner, claim, evidence, "oracle", effect_numbers(result, gains)),
        *_failures(board, rsm.learner, gains, "the oracle", best),
    ]


def _failures(
    board: Scoreboard, learner: str, gains: pd.Series, rival: str, best: pd.Series | None = None
) -> list[Finding]:
    losses = -gains[gains < -board.rope].sort_values()
    if losses.empty:
        return []
    places = [
        f"{name} ({loss:.1f}{'' if best is None else ', best at ' + best[name]})"
        for name, loss in losses.items()
    ]
    claim = (
        f"The rule trails {rival} by over {_rope(board)} "
        f"on {len(losses)} of {counted(len(gains), 'dataset')}"
    )
    return [Finding(learner, claim, listed(places, 4), "observed" if best is None else "oracle")]


def _rope(board: Scoreboard) -> str:
    return f"{board.rope:g} {board.metric.unit.removesuffix('s' if board.rope == 1 else '')}"


def _replacement(board: Scoreboard, headlines: list[Setting]) -> Answer:
    conditions: dict[Replace, str] = {
        False: "at equal d",
        "matched": "at an equal number of distinct features",
    }
    contrasts = []
    for rsm, (mode, condition) in product(headlines, conditions.items()):
        if pair := _versus(board, rsm._replace(replace=mode), replace=True):
            remarks = _remark_on_size(rsm, pair[0])
            distinct = board.values(pair[0], "distinct_features") / board.values(pair[0], "d")
            if mode is False and distinct.notna().any():
                remarks.append(f"{distinct.mean():.0%} of the drawn features are distinct")
            sides = "drawing with replacement", "drawing without"
            found = contrast_of(board, pair, *sides, "; ".join(remarks))
            contrasts.append(replace(found, condition=condition))
    gaps = []
    if not contrasts:
        gaps.append("The sweep draws features in one way only: set replace=[false,true,matched].")
    elif all(contrast.condition != conditions["matched"] for contrast in contrasts):
        gaps.append("To compare at an equal number of distinct features, add matched to replace.")
    question = "Does drawing with replacement matter?"
    return Answer("replacement", question, judge(board, contrasts), gaps)


def _size_and_votes(board: Scoreboard, headlines: list[Setting]) -> Answer:
    enough = [finding for rsm in headlines if (finding := _enough_members(board, rsm))]
    contrasts = [
        contrast_of(board, (rsm, other), f"{rsm.voting} voting", f"{other.voting} voting")
        for rsm in headlines
        for other in board.variants(rsm, "voting")
        if other != rsm
    ]
    gaps = []
    if not enough:
        gaps.append("The sweep has one ensemble size: give several, as in L=[10,25,50,100].")
    if not contrasts:
        votings = {"classification": "soft,hard", "regression": "mean,median"}
        example = votings.get(board.task, "mean,max")
        gaps.append(f"Only one way of voting has this metric: set voting=[{example}].")
    question = "Which L is enough, and how should the members vote?"
    return Answer("size and voting", question, [*enough, *judge(board, contrasts)], gaps)


def _enough_members(board: Scoreboard, rsm: Setting) -> Finding | None:
    """Step down from the largest L until the interval admits a loss beyond the ROPE.

    Testing in a fixed order and stopping at the first failure needs no correction.
    """
    *smaller, largest = lineup.along_ensemble_size(board, rsm).values()
    finding = None
    for setting in reversed(smaller):
        gains = board.gains(setting, largest)
        if gains.empty:
            break
        result = summarise(board, gains)
        enough = result.n >= MIN_DATASETS and result.low > -board.rope
        if finding and not enough:
            break
        versus = f"within {_rope(board)} of L = {largest.L}"
        claim, verdict = f"L = {setting.L} is enough to stay {versus}", "enough"
        if result.n >= MIN_DATASETS and result.high < -board.rope:
            claim, verdict = f"Even L = {setting.L} is not {versus}", "too few"
        elif not enough:
            claim, verdict = f"Not enough evidence that L = {setting.L} stays {versus}", NOT_ENOUGH
        within = lone_fold_test(board, (setting, largest))
        evidence = effect(result, gains, board.metric.unit, within=within)
        finding = Finding(rsm.learner, claim, evidence, verdict, effect_numbers(result, gains))
        if not enough:
            break
    return finding
