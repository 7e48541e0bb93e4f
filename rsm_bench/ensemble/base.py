"""What the estimators share: checking input, fitting members, and streaming their outputs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from rsm_bench.ensemble.combine import Tally
from rsm_bench.ensemble.design import Design, Recipe, designs
from rsm_bench.ensemble.encoding import Encoder, Levels
from rsm_bench.ensemble.importance import impurity_importances, scrambled_sample, sensitivities
from rsm_bench.ensemble.inputs import checked_row_weights, imputes
from rsm_bench.ensemble.sampling import Sampling, random_order
from rsm_bench.ensemble.workbench import (
    Workbench,
    in_threads,
    members_per_batch,
    one_blas_thread,
    spans,
)
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Queries, Task, Training, is_count


class BaseEnsemble(BaseEstimator):
    """Members on subspaces of a table, and everything that follows from having them."""

    _task: ClassVar[Task]
    n_estimators: int
    n_jobs: int | None
    random_state: Any
    voting_: str
    engine_: str
    member_weights_: np.ndarray
    _batches: list[Any]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _encode_target(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """`y` as members see it, and the classes."""
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), None

    def _matrix(self, X: Any, fitting: bool) -> Any:
        """X as floats, with nominal values numbered."""
        if fitting:
            self._levels = Levels.of(X) if isinstance(X, pd.DataFrame) else Levels({})
        checks = {
            "accept_sparse": ["csc", "csr"],
            "ensure_all_finite": "allow-nan",
            "dtype": np.float64,
        }
        if not (isinstance(X, pd.DataFrame) or self._levels.by_column):
            return validate_data(self, X, reset=fitting, **checks)
        validate_data(self, X, reset=fitting, skip_check_array=True)
        return check_array(self._levels.to_matrix(pd.DataFrame(X)), input_name="X", **checks)

    def _workbench(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, **settings: Any
    ) -> Workbench:
        if not is_count(self.n_estimators):
            raise UserError(
                f"n_estimators={self.n_estimators!r} must be a whole number of at least 1."
            )
        X = self._matrix(X, fitting=True)
        if self._task == "detection":
            y = np.zeros(X.shape[0])
        elif y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y, classes = self._encode_target(column_or_1d(y, warn=True))
        check_consistent_length(X, y)
        weights = checked_row_weights(sample_weight, len(y))
        seed = self.random_state
        if not is_count(seed, least=0):
            seed = check_random_state(seed).randint(2**31 - 1)
        # In random order, so that no tie is decided by a row's place in the file.
        self._n_rows, self._order = len(y), random_order(int(seed), len(y))
        if weights is not None:
            self._order = self._order[weights[self._order] > 0]
        training = Training(X, y, self._task, classes, weights, int(seed)).take(self._order)
        missing: Any = "keep" if imputes(estimator) else "fill"
        self._encoder = Encoder(training.X, list(self._levels.by_column), missing=missing)
        training = replace(training, X=self._encoder.transform(training.X))
        n_threads = effective_n_jobs(self.n_jobs)
        return Workbench(estimator, training, self._encoder.bounds, n_threads=n_threads, **settings)

    def _outputs(self, queries: Queries, n_threads: int = 1) -> Iterator[tuple[slice, np.ndarray]]:
        """The members' outputs, in order, a few members at a time."""
        step = members_per_batch(len(getattr(self, "classes_", [0])), queries.n_rows)
        firsts = np.cumsum([0, *map(len, self._batches)])

        def apply(piece: tuple[int, int, int]) -> tuple[slice, np.ndarray]:
            index, start, stop = piece
            place = slice(firsts[index] + start, firsts[index] + stop)
            return place, self._batches[index].apply(queries, start, stop)

        pieces = (
            (index, *span)
            for index, batch in enumerate(self._batches)
            for span in spans([len(batch)], step)
        )
        return in_threads(apply, pieces, n_threads)

    def _queries(self, X: Any) -> Queries:
        check_is_fitted(self, "subspaces_")
        return Queries(self._encoder.transform(self._matrix(X, fitting=False)))

    def _combined(self, queries: Queries) -> np.ndarray:
        n_threads = min(effective_n_jobs(self.n_jobs), 1 + queries.n_rows // 32)
        if self.engine_ in ("knn", "sklearn"):  # each call has a cost, such as building a tree
            return self._tally(queries, n_threads)
        n_threads = min(n_threads, 1 + queries.n_rows // 512)
        if n_threads == 1:
            return self._tally(queries)
        blocks = spans([queries.n_rows], -(-queries.n_rows // n_threads))
        parts = (Queries(queries.X[start:stop]) for start, stop in blocks)
        return np.concatenate(list(in_threads(self._tally, parts, n_threads)), axis=-1)

    def _tally(self, queries: Queries, n_threads: int = 1) -> np.ndarray:
        tally = Tally(self._task, [self.voting_])
        for place, outputs in self._outputs(queries, n_threads):
            tally.add(outputs, self.member_weights_[place])
        return tally.result(self.voting_)

    def _staged(self, X: Any) -> Iterator[np.ndarray]:
        queries, tally = self._queries(X), Tally(self._task, [self.voting_])
        for place, outputs in self._outputs(queries):
            for output, weight in zip(outputs, self.member_weights_[place], strict=True):
                tally.add(output[None], weight[None])
                yield tally.result(self.voting_)

    def _member_outputs(self, X: Any) -> np.ndarray:
        return np.concatenate([outputs for _, outputs in self._outputs(self._queries(X))])


class BaseSubspaceEnsemble(BaseEnsemble):
    """An ensemble whose members follow a sampling plan."""

    max_features: Any
    replace: bool | str
    max_samples: Any
    bootstrap: bool
    feature_weights: Any

    @one_blas_thread()
    def _fit_members(self, bench: Workbench, **choices: Any) -> Design:
        for name in "max_features", "max_samples":
            sizes = getattr(self, name)
            if isinstance(sizes, list | np.ndarray) and len(sizes) != self.n_estimators:
                raise UserError(
                    f"{name} lists {len(sizes)} sizes for {self.n_estimators} members. "
                    "Give one for each, or a (low, high) tuple to draw from."
                )
        plan = Sampling(
            self.max_features, self.replace, self.max_samples, self.bootstrap, self.feature_weights
        )
        recipe = Recipe(plan, **choices)
        recipe.check(self._task, self.voting_)
        [design] = designs(bench, recipe, [(int(self.n_estimators), self.voting_)])
        self._draw, self._members = design.draw, design.members
        self._batches = bench.fit(design.draw, design.members)
        self._sample = scrambled_sample(bench.training, bench.bounds)
        drawn = design.draw.subspaces(design.members)
        self.subspaces_ = [drawn.columns_of(index) for index in range(len(drawn))]
        self.member_weights_ = design.weights
        self.max_features_ = design.tuned or round(len(drawn.columns) / len(drawn))
        self.feature_weights_ = design.draw.plan.feature_weights
        self.engine_ = bench.trainer(design.draw).learner.engine
        self.n_constant_members_ = int(sum(batch.is_constant.sum() for batch in self._batches))
        return design

    @property
    def rows_(self) -> list[np.ndarray]:
        """For each member, the training rows it drew, repeats included."""
        counts = self._draw.row_counts(self._members)
        return [np.sort(np.repeat(self._order, own)) for own in counts]

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each attribute's share of the impurity decrease or, without trees, of the sensitivity."""
        check_is_fitted(self, "subspaces_")
        importances = impurity_importances(
            self._batches, self.member_weights_, self._encoder.bounds
        )
        if importances is None:
            importances = sensitivities(self._combined, self._sample, self._encoder.bounds)
        return importances / (importances.sum() or 1.0)
