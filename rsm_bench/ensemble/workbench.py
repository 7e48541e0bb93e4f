"""Fit and apply members in batches: the one code path of the estimators and the sweep."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rsm_bench.ensemble.anomaly import AnomalyScale, ScaledDetectors
from rsm_bench.ensemble.combine import OutOfBag, Tally
from rsm_bench.ensemble.encoding import Encoder
from rsm_bench.ensemble.sampling import Draw, Sampling
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Queries, Training, dense
from rsm_bench.learners.engines import Batch, Trainer
from rsm_bench.learners.outputs import Outputs, Wanted
from rsm_bench.learners.traits import has_probabilities, ranks_by_decisions, reads_levels
from rsm_bench.metrics import Metric, Truth

T = TypeVar("T")
R = TypeVar("R")
FittedBatch = Batch | ScaledDetectors

_CACHED_CELLS = 2**17  # outputs of one batch: 1 MB, to be combined while still in the cache
_DRAWN_CELLS = 2**22
INNER_FOLDS = 3


def in_threads(work: Callable[[T], R], items: Iterable[T], n_threads: int) -> Iterator[R]:
    """Like `map`, in order, and never more than a few results ahead of the consumer."""
    if n_threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Members' matrices are small: BLAS threads would spend their time waiting for each other."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


_thread_pools = cache(ThreadpoolController)


def members_per_batch(n_outputs: int, n_queries: int) -> int:
    return max(1, _CACHED_CELLS // (n_outputs * n_queries))


def spans(stops: Iterable[int], longest: int) -> Iterator[tuple[int, int]]:
    """Consecutive (start, stop) pairs of at most `longest`, with one ending at each of `stops`."""
    start = 0
    for stop in sorted(set(stops)):
        while start < stop:
            yield start, min(start + longest, stop)
            start = min(start + longest, stop)


@dataclass(frozen=True)
class Workbench:
    """One learner on one encoded training set, whose rows are in a seeded random order."""

    estimator: Any
    training: Training
    bounds: np.ndarray  # of each attribute's columns
    metric: Metric  # of the choices made from the data
    positive: int = 1  # the class that `metric` counts as positive
    engine: str = "auto"
    n_threads: int = 1
    anomaly_scale: AnomalyScale = field(default_factory=AnomalyScale)
    scales_target: bool = False
    keeps_copies: bool = False

    @cached_property
    def truth(self) -> Truth:
        training = self.training
        return Truth(training.y, training.classes, self.positive, training.weights)

    def tally(self, rules: Collection[str]) -> Tally:
        return Tally(self.training.task, rules, has_probabilities(self.estimator))

    def out_of_bag(self, rule: str) -> OutOfBag:
        shape = self.training.n_outputs, len(self.training.y)
        return OutOfBag(rule, *shape, has_probabilities(self.estimator))

    def wanted(self, labels: bool, scores: bool) -> Wanted:
        """What to ask of the members, for their labels and for scores that rank the rows."""
        classifies = self.training.task == "classification"
        return Wanted(
            labels and classifies, scores and classifies and ranks_by_decisions(self.estimator)
        )

    def as_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """The training rows, one-hot and without holes, and the bounds of each attribute."""
        X, nominal = dense(self.training.X), self.training.nominal
        if nominal is None or not reads_levels(self.estimator):
            nominal = np.zeros(X.shape[1], bool)
        encoder = Encoder(X, nominal)
        return encoder.transform(X), encoder.bounds[self.bounds]

    @cached_property
    def _trainers(self) -> dict[bool, Trainer]:
        return {}

    def trainer(self, draw: Draw) -> Trainer:
        if draw.samples_rows not in self._trainers:
            self._trainers[draw.samples_rows] = Trainer(
                self.estimator,
                self.training,
                self.engine,
                draw.samples_rows,
                self.scales_target,
                self.keeps_copies,
            )
        return self._trainers[draw.samples_rows]

    def draw(self, plan: Sampling) -> Draw:
        return Draw(plan, self.bounds, len(self.training.y), self.training.seed)

    def _fit(self, trainer: Trainer, draw: Draw, members: np.ndarray) -> FittedBatch:
        batch = trainer.fit(draw.members(members))
        if self.training.task == "detection":
            return ScaledDetectors.of(batch, self.anomaly_scale)
        return batch

    def _threads_for(self, draw: Draw) -> int:
        gains = self.trainer(draw).learner.gains_from_threads(draw.samples_rows)
        return self.n_threads if gains else 1

    def _longest_batch(self, draw: Draw, n_members: int) -> int:
        n_rows, n_columns = self.training.X.shape
        by_row = draw.samples_rows or self.training.task == "detection"
        cells = n_rows * by_row + n_columns * self.training.n_outputs
        n_threads = self._threads_for(draw)
        per_thread = n_members if n_threads == 1 else n_members // (12 * n_threads)
        return max(1, min(per_thread, _DRAWN_CELLS // cells))

    def fit(self, draw: Draw, members: np.ndarray) -> list[FittedBatch]:
        trainer = self.trainer(draw)
        pieces = spans([len(members)], self._longest_batch(draw, len(members)))
        batches = (members[start:stop] for start, stop in pieces)
        return list(
            in_threads(lambda own: self._fit(trainer, draw, own), batches, self._threads_for(draw))
        )

    def stream(
        self,
        draw: Draw,
        members: np.ndarray,
        queries: Queries,
        stops: Iterable[int],
        wanted: Wanted,
    ) -> Iterator[tuple[slice, Outputs, np.ndarray]]:
        """Fit, apply and forget members, batch by batch, pausing at each of `stops`.

        Yields the batch's place in `members`, its outputs, and which of it saw only constants.
        """
        trainer = self.trainer(draw)
        # Fitting has a cost for each call, so it takes more members at once than applying does.
        longest = min(
            self._longest_batch(draw, len(members)), max(1, 2**21 // len(self.training.y))
        )
        step = members_per_batch(self.training.n_outputs, queries.n_rows)

        def fit(span: tuple[int, int]) -> tuple[int, FittedBatch]:
            return span[0], self._fit(trainer, draw, members[slice(*span)])

        for first, batch in in_threads(fit, spans(stops, longest), self._threads_for(draw)):
            for start, stop in spans([len(batch)], step):
                place = slice(first + start, first + stop)
                outputs = batch.outputs(queries, start, stop, wanted)
                yield place, outputs, batch.is_constant[start:stop]

    @cached_property
    def inner_folds(self) -> list[tuple[Self, Queries, np.ndarray]]:
        """For each stratified fold: a workbench, the held-out rows, and their indices."""
        y = self.training.y
        if len(y) < 2 * INNER_FOLDS:
            raise UserError(f"Inner cross-validation needs {2 * INNER_FOLDS} rows; got {len(y)}.")
        folds = np.empty(len(y), np.int64)
        folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % INNER_FOLDS
        return [
            (
                replace(self, training=self.training.take(np.flatnonzero(folds != fold))),
                Queries(self.training.X[np.flatnonzero(folds == fold)]),
                np.flatnonzero(folds == fold),
            )
            for fold in range(INNER_FOLDS)
        ]
