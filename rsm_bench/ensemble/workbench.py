"""Fit and apply members in batches: the one code path of the estimators and the sweep."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rsm_bench.ensemble.anomaly import AnomalyScale, ScaledDetectors
from rsm_bench.ensemble.sampling import Draw, Sampling
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Queries, Training
from rsm_bench.learners.engines import Batch, Trainer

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
    engine: str = "auto"
    n_threads: int = 1
    anomaly_scale: AnomalyScale = field(default_factory=AnomalyScale)

    @cached_property
    def _trainers(self) -> dict[bool, Trainer]:
        return {}

    def trainer(self, draw: Draw) -> Trainer:
        if draw.samples_rows not in self._trainers:
            trainer = Trainer(self.estimator, self.training, self.engine, draw.samples_rows)
            self._trainers[draw.samples_rows] = trainer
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
        self, draw: Draw, members: np.ndarray, queries: Queries, stops: Iterable[int]
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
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
                yield place, batch.apply(queries, start, stop), batch.is_constant[start:stop]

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
