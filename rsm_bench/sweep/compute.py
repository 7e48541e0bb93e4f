"""Compute one work unit: one procedure on one fold, for every L and combining rule at once."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from rsm_bench.data import Split
from rsm_bench.ensemble.anomaly import AnomalyScale
from rsm_bench.ensemble.combine import OutOfBag, predicted_alone
from rsm_bench.ensemble.design import Design, Recipe, designs
from rsm_bench.ensemble.held_out import Cell
from rsm_bench.ensemble.preparation import PreparedFold, prepare_fold
from rsm_bench.ensemble.sampling import Sampling
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.learners.base import Queries, Training
from rsm_bench.learners.traits import has_probabilities
from rsm_bench.metrics import Predicted, Truth
from rsm_bench.sweep.diagnostics import Diagnostics
from rsm_bench.sweep.rivals import run_whole
from rsm_bench.sweep.scoring import Scoring
from rsm_bench.sweep.table import Table

Measures = dict[str, Any]


@dataclass(frozen=True)
class Procedure:
    """What a unit does: follow an ensemble's `recipe` or, without one, fit `estimator` whole."""

    identity: str
    learner_identity: str
    estimator: Any
    scale: bool = False
    scale_target: bool = False
    keep_copies: bool = False
    own_modules: tuple[str, ...] = ()
    recipe: Recipe | None = None
    single: bool = False  # its one member is scored on its own outputs, whatever the rule
    size_parameter: str | None = None
    engine: str = "auto"
    normalize: bool = True


@dataclass
class Outcome:
    status: str = "ok"
    reason: str = ""
    measures: dict[Cell, Measures] = field(default_factory=dict)
    predictions: dict[Cell, Predicted] = field(default_factory=dict)


@dataclass(frozen=True)
class _Prepared:
    key: tuple[Any, ...]
    fold: PreparedFold
    bench: Workbench
    queries: Queries  # the test rows, and then those of `cv.second`
    seconds: float


class Fold:
    """One split of one table. It keeps what consecutive units with one learner can share."""

    def __init__(self, table: Table, split: Split, seed: int, scoring: Scoring) -> None:
        self._table, self._split, self._scoring = table, split, scoring
        self._seed = int(
            np.random.SeedSequence([seed, split.repeat, split.fold]).generate_state(1)[0]
        )
        self._truth = Truth(table.y, table.classes, scoring.positive)
        self._test_truth = self._truth.take(split.test)
        self._prepared: _Prepared | None = None

    def _second_rows(self, fold: PreparedFold) -> np.ndarray:
        if self._split.validation is not None:
            return self._split.validation
        return self._split.train[fold.order] if self._split.second else self._split.train[:0]

    def _prepare(self, procedure: Procedure) -> _Prepared:
        runs_whole = procedure.recipe is None
        key = (procedure.learner_identity, runs_whole, procedure.engine, procedure.normalize)
        if self._prepared is not None and self._prepared.key == key:
            return self._prepared
        self._prepared, start = None, time.perf_counter()
        table, train = self._table, self._split.train
        y = np.zeros(len(train)) if table.task == "detection" else table.y[train]
        given = Training(
            table.values[train], y, table.task, table.classes, None, self._seed, table.nominal
        )
        fold = prepare_fold(
            given, procedure.estimator, scales=procedure.scale, runs_whole=runs_whole
        )
        bench = Workbench(
            procedure.estimator,
            fold.training,
            fold.encoder.bounds,
            self._scoring.headline,
            self._scoring.positive,
            procedure.engine,
            anomaly_scale=AnomalyScale(procedure.normalize),
            scales_target=procedure.scale_target,
            keeps_copies=procedure.keep_copies,
        )
        asked = np.append(self._split.test, self._second_rows(fold))
        queries = Queries(fold.encoder.transform(table.values[asked]))
        if not runs_whole:
            bench.trainer(bench.draw(Sampling()))
        self._prepared = _Prepared(key, fold, bench, queries, time.perf_counter() - start)
        return self._prepared

    def compute(self, procedure: Procedure, cells: list[Cell], keep_predictions: bool) -> Outcome:
        prepared, outcome, n_test = self._prepare(procedure), Outcome(), len(self._split.test)
        run = self._ensemble if procedure.recipe else self._whole
        for cell, predicted, notes in run(prepared, procedure, cells):
            on_test = predicted.take(slice(n_test))
            scores = self._scoring.of_fold(self._test_truth, on_test)
            if self._split.second in ("training", "validation"):
                rows, on_second = (
                    self._second_rows(prepared.fold),
                    predicted.take(slice(n_test, None)),
                )
                scores["second_score"] = self._second_score(rows, on_second)
            outcome.measures[cell] = scores | notes | {"shared_seconds": prepared.seconds}
            if keep_predictions:
                outcome.predictions[cell] = on_test
        return outcome

    def _second_score(self, rows: np.ndarray, predicted: Predicted) -> float:
        if not len(rows):
            return np.nan
        return self._scoring.headline.measure(self._truth.take(rows), predicted)

    def _ensemble(
        self, prepared: _Prepared, procedure: Procedure, cells: list[Cell]
    ) -> Iterator[tuple[Cell, Predicted, Measures]]:
        assert procedure.recipe
        start = time.perf_counter()
        chosen = list(designs(prepared.bench, procedure.recipe, cells))
        seconds = time.perf_counter() - start if procedure.recipe.searches else 0.0
        for design in chosen:
            for cell, predicted, notes in self._one_pass(prepared, design, procedure.single):
                yield cell, predicted, notes | {"search_seconds": seconds}

    def _one_pass(
        self, prepared: _Prepared, design: Design, single: bool
    ) -> Iterator[tuple[Cell, Predicted, Measures]]:
        """Add the members one batch at a time, and report each cell as its L is reached."""
        bench, draw, task = design.bench, design.draw, self._table.task
        sizes, rules = {size for size, _ in design.cells}, {rule for _, rule in design.cells}
        members, n_test = design.members[: max(sizes)], len(self._split.test)
        tally, out_of_bag = bench.tally(rules), self._out_of_bag_tallies(design)
        diagnostics = Diagnostics(task, self._test_truth, draw, members)
        wanted = bench.wanted(labels=True, scores=True)
        seconds, start = 0.0, time.perf_counter()
        for place, outputs, is_constant in bench.stream(
            draw, members, prepared.queries, sizes, wanted
        ):
            tally.add(outputs, design.weights[place])
            seconds += time.perf_counter() - start
            diagnostics.add(outputs, is_constant)
            for totals in out_of_bag.values():
                on_training = outputs.take(rows=slice(n_test, None))
                totals.add(on_training, design.weights[place], draw.row_counts(members[place]))
            if reached := [rule for size, rule in design.cells if size == place.stop]:
                notes = diagnostics.summary() | _about(design) | {"seconds": seconds}
            for rule in reached:
                predicted = tally.predicted(rule)
                if single:
                    predicted = predicted_alone(outputs, task, has_probabilities(bench.estimator))
                second = self._out_of_bag_score(prepared.fold, out_of_bag.get(rule))
                yield (place.stop, rule), predicted, notes | second
            start = time.perf_counter()

    def _out_of_bag_tallies(self, design: Design) -> dict[str, OutOfBag]:
        is_asked = self._split.second == "out_of_bag" and self._table.task != "detection"
        if not (is_asked and design.draw.samples_rows):
            return {}
        rules = {rule for _, rule in design.cells if rule in OutOfBag.RULES}
        return {rule: design.bench.out_of_bag(rule) for rule in rules}

    def _out_of_bag_score(self, fold: PreparedFold, totals: OutOfBag | None) -> Measures:
        if totals is None:
            return {}
        rows, predicted = totals.predicted()
        return {"second_score": self._second_score(self._second_rows(fold)[rows], predicted)}

    def _whole(
        self, prepared: _Prepared, procedure: Procedure, cells: list[Cell]
    ) -> Iterator[tuple[Cell, Predicted, Measures]]:
        fold = prepared.fold
        for size, rule in cells:
            start, estimator = time.perf_counter(), clone(procedure.estimator)
            if procedure.size_parameter:
                estimator.set_params(**{procedure.size_parameter: size})
            predicted, engine = run_whole(
                estimator, self._table, fold, prepared.queries.X, procedure.scale_target
            )
            notes = {"d": len(self._table.names), "columns": fold.training.X.shape[1]}
            yield (
                (size, rule),
                predicted,
                notes | {"engine": engine, "seconds": time.perf_counter() - start},
            )


def _about(design: Design) -> Measures:
    """How the ensemble was run."""
    learner = design.bench.trainer(design.draw).learner
    notes: Measures = {"engine": learner.engine, "columns": design.bench.training.X.shape[1]}
    if design.draw.plan.bootstrap:
        notes["resampling"] = "weights" if learner.takes_weights else "repeats"
    if design.tuned:
        notes["d"] = design.tuned
    return notes
