"""Compile the kernels once, before they are needed, and say so."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from filelock import FileLock
from numba.core import event
from sklearn.dummy import DummyClassifier, DummyRegressor

from rsm_bench.data import Split
from rsm_bench.ensemble.combiners.named import rules_for
from rsm_bench.ensemble.held_out import Readout
from rsm_bench.ensemble.recipe import Recipe
from rsm_bench.files import cache_folder
from rsm_bench.learners.base import Training
from rsm_bench.learners.detectors.one_class import GaussianDetector
from rsm_bench.learners.levels import Levels
from rsm_bench.learners.registry import TUNED
from rsm_bench.learners.traits import final_step
from rsm_bench.metrics import Task, usual_metric
from rsm_bench.sweep.scoring.fold import Fold
from rsm_bench.sweep.scoring.metrics import Scoring
from rsm_bench.sweep.scoring.procedure import Procedure
from rsm_bench.sweep.scoring.table import Attributes, NumericTable

_ready: set[tuple[Any, ...]] = set()
# Between them, these reach every kernel of a learner.
_RECIPES = (Recipe(1), Recipe(1.0, bootstrap=True), Recipe(200, True, max_samples=80))


class _OnFirstCompilation(event.Listener):
    def __init__(self, action: Callable[[], None]) -> None:
        self._actions = [action]

    def on_start(self, _: Any) -> None:
        while self._actions:
            self._actions.pop()()

    def on_end(self, _: Any) -> None:
        pass


def ensure_compiled(
    needs: Iterable[tuple[Task, Procedure]], announce: Callable[[], None] = lambda: None
) -> None:
    """Load or compile the kernels of these procedures by running each learner on a toy table."""
    kinds = {
        (
            task,
            type(final_step(procedure.estimator)),
            procedure.engine,
            procedure.recipe is None,
        ): procedure
        for task, procedure in needs
    }
    if not kinds.keys() - _ready:
        return
    with ExitStack() as stack:
        with suppress(OSError):  # processes take turns, so that all but the first find the cache
            cache_folder().mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(cache_folder() / "compile.lock"))
        stack.enter_context(event.install_listener("numba:compile", _OnFirstCompilation(announce)))
        for kind in kinds.keys() - _ready:
            _rehearse(kind[0], kinds[kind])
            _ready.add(kind)


def _rehearse(task: Task, procedure: Procedure) -> None:
    X = np.random.default_rng(0).normal(size=(400, 4))
    y = X[:, 0].copy() if task == "regression" else (X[:, 0] > 0).astype(np.int64)
    split = Split(0, 0, np.arange(300), np.arange(300, 400))
    classes, names = np.arange(2) if task == "classification" else None, list("abcd")
    two_levels = Levels({place: ["no", "yes"] for place in range(4)})
    tables = (
        NumericTable(
            "", X + np.array([0, 0, 0, 1e3]), Attributes(names, Levels({})), y, task, classes
        ),
        NumericTable("", 1.0 * (X > 0), Attributes(names, two_levels), y, task, classes),
    )
    learner, procedure = (
        final_step(procedure.estimator),
        replace(procedure, choices=(), preprocess=(), feature_groups=None, always=None),
    )
    runs = [
        (replace(procedure, recipe=recipe, estimator=learner), Readout(2, rules_for(task)[0]))
        for recipe in _RECIPES
    ]
    if procedure.engine != "auto" or not any(
        path.computes(learner, Training(X, y, task)) for path in TUNED
    ):
        # The user's own code runs under supervision only.
        stand_in = {"classification": DummyClassifier, "regression": DummyRegressor}.get(
            task, GaussianDetector
        )
        runs = [(replace(toy, estimator=stand_in()), readout) for toy, readout in runs[:2]]
    for fold in (Fold(table, split, 0, Scoring(usual_metric(task), ())) for table in tables):
        for toy, readout in runs:
            with suppress(ValueError):  # settings that the toy table cannot meet
                fold.compute(
                    toy, [readout, Readout(2, "hard")] if readout[1] == "soft" else [readout], False
                )
