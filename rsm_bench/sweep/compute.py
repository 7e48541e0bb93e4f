"""Compute one work unit: one procedure on one fold, for every L and combining rule at once."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from rsm_bench.data import Dataset, Split
from rsm_bench.ensemble.anomaly import AnomalyScale
from rsm_bench.ensemble.base import BaseEnsemble
from rsm_bench.ensemble.combine import OutOfBag, Tally, top_classes
from rsm_bench.ensemble.design import Cell, Design, Recipe, designs
from rsm_bench.ensemble.encoding import Encoder, Levels
from rsm_bench.ensemble.inputs import imputes
from rsm_bench.ensemble.sampling import Sampling, random_order
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.learners.base import Members, Queries, Task, Training
from rsm_bench.learners.generic import Clones
from rsm_bench.sweep.diagnostics import Diagnostics
from rsm_bench.sweep.metrics import measure

Measures = dict[str, Any]


@dataclass(frozen=True)
class Procedure:
    """What a unit does: follow an ensemble's `recipe` or, without one, fit `estimator` whole."""

    identity: str
    learner_identity: str
    estimator: Any
    scale: bool = False
    own_modules: tuple[str, ...] = ()
    recipe: Recipe | None = None
    size_parameter: str | None = None
    engine: str = "auto"
    normalize: bool = True


@dataclass(frozen=True)
class Table:
    """A dataset as workers need it."""

    digest: str
    values: np.ndarray
    nominal: list[int]
    y: np.ndarray
    task: Task
    n_classes: int

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        levels = Levels.of(dataset.X)
        values = np.ascontiguousarray(levels.to_matrix(dataset.X))
        n_classes = len(dataset.classes) if dataset.task == "classification" else 0
        return cls(
            dataset.digest, values, list(levels.by_column), dataset.y, dataset.task, n_classes
        )


@dataclass
class Outcome:
    status: str = "ok"
    reason: str = ""
    measures: dict[Cell, Measures] = field(default_factory=dict)
    predictions: dict[Cell, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class _Prepared:
    key: tuple[Any, ...]
    bench: Workbench
    queries: Queries
    seconds: float


class Fold:
    """One split of one table. It keeps what consecutive units with one learner can share."""

    def __init__(self, table: Table, split: Split, seed: int, class_names: tuple[str, ...]) -> None:
        self._table, self._test = table, split.test
        self._seed = int(
            np.random.SeedSequence([seed, split.repeat, split.fold]).generate_state(1)[0]
        )
        # In random order, so that no tie is decided by a row's place in the file.
        self._train = split.train[random_order(self._seed, len(split.train))]
        self._classes = np.array(class_names) if table.task == "classification" else None
        self._prepared: _Prepared | None = None
        # The rows of `cv.second` are predicted in the same pass, after the test rows.
        self._is_out_of_bag = split.second == "out_of_bag"
        self._second = self._train[: len(self._train) * bool(split.second)]
        if split.validation is not None:
            self._second = split.validation

    def _prepare(self, procedure: Procedure) -> _Prepared:
        key = (procedure.learner_identity, procedure.engine, procedure.normalize)
        if self._prepared is None or self._prepared.key != key:
            self._prepared, table, start = None, self._table, time.perf_counter()
            X = table.values[self._train]
            missing: Any = "keep" if imputes(procedure.estimator) else "fill"
            encoder = Encoder(X, table.nominal, procedure.scale, missing)
            y = np.zeros(len(X)) if table.task == "detection" else table.y[self._train]
            training = Training(
                encoder.transform(X), y, table.task, self._classes, None, self._seed
            )
            scale = AnomalyScale(procedure.normalize)
            bench = Workbench(
                procedure.estimator, training, encoder.bounds, procedure.engine, 1, scale
            )
            queries = Queries(encoder.transform(table.values[np.append(self._test, self._second)]))
            if procedure.recipe:
                bench.trainer(bench.draw(Sampling()))
            self._prepared = _Prepared(key, bench, queries, time.perf_counter() - start)
        return self._prepared

    def compute(self, procedure: Procedure, cells: list[Cell], keep_predictions: bool) -> Outcome:
        prepared, outcome = self._prepare(procedure), Outcome()
        if procedure.recipe:
            results = self._ensemble(prepared, procedure.recipe, cells)
        else:
            results = self._whole(prepared, procedure, cells)
        for cell, predicted, notes in results:
            predicted, second = np.split(predicted, [len(self._test)], axis=-1)
            scores = measure(
                self._table.task, self._table.y[self._test], np.ascontiguousarray(predicted)
            )
            if len(self._second) and not self._is_out_of_bag:
                scores["second_score"] = self._second_score(second)
            outcome.measures[cell] = scores | notes | {"shared_seconds": prepared.seconds}
            if keep_predictions:
                outcome.predictions[cell] = predicted.T
        return outcome

    def _second_score(self, predicted: np.ndarray) -> float:
        task, y = self._table.task, self._table.y[self._second]
        is_known = ~np.isnan(np.atleast_2d(predicted)[0])
        if not is_known.any():
            return np.nan
        predicted = np.compress(is_known, predicted, axis=-1)
        scores = measure(
            task, y[is_known], predicted if task == "classification" else predicted.ravel()
        )
        return next(iter(scores.values()))

    def _ensemble(
        self, prepared: _Prepared, recipe: Recipe, cells: list[Cell]
    ) -> Iterator[tuple[Cell, np.ndarray, Measures]]:
        start = time.perf_counter()
        chosen = list(designs(prepared.bench, recipe, cells))
        searched = {"search_seconds": time.perf_counter() - start if recipe.searches else 0.0}
        for design in chosen:
            for cell, predicted, notes in self._one_pass(design, prepared.queries):
                yield cell, predicted, notes | searched

    def _one_pass(
        self, design: Design, queries: Queries
    ) -> Iterator[tuple[Cell, np.ndarray, Measures]]:
        task, sizes, draw = self._table.task, dict(design.cells), design.draw
        members = design.members[: max(sizes)]
        tally = Tally(task, [rule for _, rule in design.cells])
        diagnostics = Diagnostics(
            task, self._table.y[self._test], self._table.n_classes, draw, members
        )
        learner = design.bench.trainer(draw).learner
        notes: Measures = {"engine": learner.engine}
        if draw.plan.bootstrap:
            notes["resampling"] = "weights" if learner.takes_weights else "repeats"
        n_test, out_of_bag = len(self._test), {}
        if self._is_out_of_bag and draw.samples_rows and task != "detection":
            shape = design.bench.training.n_outputs, len(self._train)
            out_of_bag = {
                rule: OutOfBag(rule, *shape) for _, rule in design.cells if rule in OutOfBag.RULES
            }
        seconds, start = 0.0, time.perf_counter()
        for place, outputs, is_constant in design.bench.stream(draw, members, queries, sizes):
            labels = top_classes(outputs) if task == "classification" else None
            tally.add(outputs, design.weights[place], labels)
            seconds += time.perf_counter() - start
            diagnostics.add(outputs, labels, is_constant)
            for own in out_of_bag.values():
                own.add(
                    outputs[..., n_test:], design.weights[place], draw.row_counts(members[place])
                )
            if place.stop in sizes:
                notes |= diagnostics.summary() | {"seconds": seconds}
                notes["d"] = design.tuned or notes["d"]
                for size, rule in design.cells:
                    if size == place.stop:
                        second = (
                            {"second_score": self._second_score(out_of_bag[rule].result())}
                            if rule in out_of_bag
                            else {}
                        )
                        yield (size, rule), tally.result(rule), notes | second
            start = time.perf_counter()

    def _whole(
        self, prepared: _Prepared, procedure: Procedure, cells: list[Cell]
    ) -> Iterator[tuple[Cell, np.ndarray, Measures]]:
        training, queries, bounds = prepared.bench.training, prepared.queries, prepared.bench.bounds
        for cell in cells:
            start, estimator = time.perf_counter(), clone(procedure.estimator)
            if procedure.size_parameter:
                estimator.set_params(**{procedure.size_parameter: cell[0]})
            if isinstance(estimator, BaseEnsemble) and training.task == "classification":
                # It samples attributes itself, so it must know which columns belong together.
                estimator.set_params(random_state=self._seed)
                estimator.fit(_by_attribute(training.X, bounds), training.y)
                predicted = np.zeros((training.n_outputs, queries.n_rows))
                predicted[estimator.classes_] = estimator.predict_proba(
                    _by_attribute(queries.X, bounds)
                ).T
            else:
                everything = Members.of([np.arange(bounds[-1])])
                everything = replace(everything, seeds=np.array([self._seed], np.uint64))
                predicted = Clones(estimator, training).fit(everything).apply(queries, 0, 1)[0]
                predicted = predicted if training.task == "classification" else predicted[0]
            notes = {"d": len(bounds) - 1, "engine": getattr(estimator, "engine_", "sklearn")}
            yield cell, predicted, notes | {"seconds": time.perf_counter() - start}


def _by_attribute(X: np.ndarray, bounds: np.ndarray) -> Any:
    if bounds[-1] == len(bounds) - 1:
        return X
    blocks = np.split(X, bounds[1:-1], axis=1)
    return pd.DataFrame(
        {
            place: own[:, 0]
            if own.shape[1] == 1
            else pd.Categorical(own @ np.arange(1, own.shape[1] + 1))
            for place, own in enumerate(blocks)
        }
    )
