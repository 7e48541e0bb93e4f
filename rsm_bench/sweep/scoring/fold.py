"""Compute one work unit: one procedure on one fold, for every L and combining rule at once."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rsm_bench.data import Split
from rsm_bench.ensemble.anomaly import AnomalyScale
from rsm_bench.ensemble.combine import OutOfBag
from rsm_bench.ensemble.design import Choice, Design, Recipe, choice_text, designs
from rsm_bench.ensemble.held_out import Cell
from rsm_bench.ensemble.preparation import prepare_fold
from rsm_bench.ensemble.sampling import Sampling
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.learners.base import Queries, Training
from rsm_bench.metrics import Predicted, Truth
from rsm_bench.sweep.scoring.damage import with_blanks, with_label_noise
from rsm_bench.sweep.scoring.diagnostics import Diagnostics
from rsm_bench.sweep.scoring.metrics import Scoring
from rsm_bench.sweep.scoring.preprocessing import Preprocessed
from rsm_bench.sweep.scoring.rivals import best_choice, run_whole
from rsm_bench.sweep.scoring.table import Attributes, Table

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
    size_parameter: str | None = None
    engine: str = "auto"
    normalize: bool = True
    choices: tuple[Choice, ...] = ()  # for the estimator's tuned parameters
    preprocess: tuple[Any, ...] = ()  # the same for all procedures of a sweep

    @property
    def searches(self) -> bool:
        return len(self.choices) > 1 or bool(self.recipe and self.recipe.searches)


@dataclass
class Outcome:
    status: str = "ok"
    reason: str = ""
    measures: dict[Cell, Measures] = field(default_factory=dict)
    predictions: dict[Cell, Predicted] = field(default_factory=dict)


@dataclass(frozen=True)
class _Shared:
    """What all methods start from."""

    preprocessed: Preprocessed
    asked: np.ndarray  # the values of the test rows, and then of those of `cv.second`
    seconds: float


@dataclass(frozen=True)
class _Prepared:
    key: tuple[Any, ...]
    attributes: Attributes
    keeps_categories: bool
    row_order: np.ndarray  # the training rows that the bench holds, unless they were resampled
    bench: Workbench
    queries: Queries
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
        self._shared: _Shared | None = None
        self._prepared: _Prepared | None = None

    @property
    def _second_rows(self) -> np.ndarray:
        if self._split.validation is not None:
            return self._split.validation
        return self._split.train if self._split.second else self._split.train[:0]

    def _share(self, steps: tuple[Any, ...]) -> _Shared:
        start, table, split = time.perf_counter(), self._table, self._split
        y = np.zeros(len(table.y)) if table.task == "detection" else table.y
        whole = Training(
            table.values, y, table.task, table.classes, None, self._seed,
            table.attributes.nominal, split.groups, split.times,
        )  # fmt: skip
        given = with_label_noise(whole.take(split.train), split.label_noise)
        preprocessed = Preprocessed(steps, given, table.attributes)
        asked = table.values[np.append(split.test, self._second_rows)]
        held_out = slice(len(split.test) if split.validation is None else None)
        asked[held_out] = with_blanks(asked[held_out], split.test_missing, self._seed)
        return _Shared(preprocessed, preprocessed.transform(asked), time.perf_counter() - start)

    def _prepare(self, procedure: Procedure) -> _Prepared:
        runs_whole = procedure.recipe is None
        key = (procedure.learner_identity, runs_whole, procedure.engine, procedure.normalize)
        if self._prepared is not None and self._prepared.key == key:
            return self._prepared
        self._shared = shared = self._shared or self._share(procedure.preprocess)
        self._prepared, start, given = None, time.perf_counter(), shared.preprocessed
        fold = prepare_fold(
            given.training,
            procedure.estimator,
            scales=procedure.scale,
            runs_whole=runs_whole,
            given_inner_folds=(lambda: given.inner_folds) if given.resamples else None,
        )
        bench = Workbench(
            procedure.estimator,
            fold.training,
            fold.encoder.bounds,
            fold.inner_folds,
            self._scoring.headline,
            self._scoring.positive,
            procedure.engine,
            anomaly_scale=AnomalyScale(procedure.normalize),
            scales_target=procedure.scale_target,
            keeps_copies=procedure.keep_copies,
            feature_groups=given.attributes.grouped(),
        )
        queries = Queries(fold.encoder.transform(shared.asked))
        if not runs_whole:
            bench.trainer(bench.draw(Sampling()))
        seconds = shared.seconds + time.perf_counter() - start
        self._prepared = _Prepared(
            key, given.attributes, not fold.encoder.one_hot, fold.order, bench, queries, seconds
        )
        return self._prepared

    def compute(self, procedure: Procedure, cells: list[Cell], keep_predictions: bool) -> Outcome:
        prepared, outcome, n_test = self._prepare(procedure), Outcome(), len(self._split.test)
        # How many features `preprocess` leaves, the plan could not know.
        if procedure.recipe and (
            reason := procedure.recipe.sampling.too_few(prepared.bench.n_drawable)
        ):
            return Outcome("skipped", reason)
        run = self._ensemble if procedure.recipe else self._whole
        for cell, predicted, notes in run(prepared, procedure, cells):
            on_test = predicted.take(slice(n_test))
            scores = self._scoring.of_fold(self._test_truth, on_test)
            if self._split.second in ("training", "validation"):
                on_second = predicted.take(slice(n_test, None))
                scores["second_score"] = self._second_score(self._second_rows, on_second)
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
        chosen = list(designs(prepared.bench, procedure.recipe, cells, procedure.choices))
        seconds = time.perf_counter() - start if procedure.searches else 0.0
        for design in chosen:
            for cell, predicted, notes in self._one_pass(prepared, design, procedure.recipe.single):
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
                on_training = outputs.take(rows=n_test + prepared.row_order)
                totals.add(on_training, design.weights[place], draw.row_counts(members[place]))
            if reached := [rule for size, rule in design.cells if size == place.stop]:
                notes = diagnostics.summary() | _about(design) | {"seconds": seconds}
            for rule in reached:
                predicted = tally.predicted(rule)
                if single:
                    predicted = bench.alone(outputs)
                second = self._out_of_bag_score(prepared, out_of_bag.get(rule))
                yield (place.stop, rule), predicted, notes | second
            start = time.perf_counter()

    def _out_of_bag_tallies(self, design: Design) -> dict[str, OutOfBag]:
        is_asked = self._split.second == "out_of_bag" and self._table.task != "detection"
        if not (is_asked and design.draw.samples_rows):
            return {}
        rules = {rule for _, rule in design.cells if rule in OutOfBag.RULES}
        return {rule: design.bench.out_of_bag(rule) for rule in rules}

    def _out_of_bag_score(self, prepared: _Prepared, totals: OutOfBag | None) -> Measures:
        if totals is None:
            return {}
        rows, predicted = totals.predicted()
        if (groups := prepared.bench.training.groups) is not None:
            # A row with a copy is not out of bag for the members that drew the copy.
            alone = np.flatnonzero(np.bincount(groups)[groups[rows]] == 1)
            rows, predicted = rows[alone], predicted.take(alone)
        rows = self._second_rows[prepared.row_order[rows]]
        return {"second_score": self._second_score(rows, predicted)}

    def _whole(
        self, prepared: _Prepared, procedure: Procedure, cells: list[Cell]
    ) -> Iterator[tuple[Cell, Predicted, Measures]]:
        bench = prepared.bench
        attributes = prepared.attributes if prepared.keeps_categories else None
        width = {
            "d": bench.n_drawable,
            "drawable": bench.n_drawable,
            "columns": bench.training.X.shape[1],
        }
        for size, rule in cells:
            start = time.perf_counter()
            fixed = {procedure.size_parameter: size} if procedure.size_parameter else {}
            chosen = best_choice(bench, fixed, procedure.choices or [{}], attributes)
            searched = time.perf_counter()
            predicted, engine = run_whole(bench, fixed | chosen, attributes, prepared.queries.X)
            notes = {
                "engine": engine,
                "chosen": choice_text(chosen),
                "seconds": time.perf_counter() - searched,
            }
            if procedure.searches:
                notes["search_seconds"] = searched - start
            yield (size, rule), predicted, width | notes


def _about(design: Design) -> Measures:
    """How the ensemble was run."""
    learner = design.bench.trainer(design.draw).learner
    notes: Measures = {"engine": learner.engine, "columns": design.bench.training.X.shape[1]}
    if design.draw.plan.bootstrap:
        notes["resampling"] = "weights" if learner.takes_weights else "repeats"
    if design.tuned:
        notes["d"] = design.tuned
    return notes | {"drawable": design.draw.n_drawable, "chosen": choice_text(design.chosen)}
