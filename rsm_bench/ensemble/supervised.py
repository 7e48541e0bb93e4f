"""What the classifier and the regressor share: their parameters, and out-of-bag scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsm_bench.ensemble.base import BaseSubspaceEnsemble
from rsm_bench.ensemble.combine import OutOfBag, resolve_rule
from rsm_bench.ensemble.design import Design
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Queries


class BaseSupervisedEnsemble(BaseSubspaceEnsemble):
    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        *,
        max_features: Any = 0.5,
        replace: bool | str = False,
        max_samples: Any = 1.0,
        bootstrap: bool = False,
        voting: str = "auto",
        feature_weights: Any = None,
        vote_weights: str | None = None,
        candidates: int = 1,
        oob_score: bool = False,
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.replace = replace
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.voting = voting
        self.feature_weights = feature_weights
        self.vote_weights = vote_weights
        self.candidates = candidates
        self.oob_score = oob_score
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_supervised(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, metric: Callable[..., float]
    ) -> np.ndarray | None:
        """Fit, and return the out-of-bag outputs if they were asked for."""
        self.voting_ = resolve_rule(self.voting, self._task, estimator)
        bench = self._workbench(estimator, X, y, sample_weight, engine=self.engine)
        design = self._fit_members(
            bench, vote_weights=self.vote_weights, candidates=self.candidates
        )
        if not self.oob_score:
            return None
        outputs = self._out_of_bag(design)
        is_known = ~np.isnan(outputs[self._order, 0])
        known, own = bench.training.take(np.flatnonzero(is_known)), outputs[self._order[is_known]]
        guesses = own[:, 0] if known.classes is None else own.argmax(axis=1)
        self.oob_score_ = float(metric(known.y, guesses, sample_weight=known.weights))
        return outputs

    def _out_of_bag(self, design: Design) -> np.ndarray:
        """Each training row's mean output over the members that did not draw it; else NaN."""
        if not design.draw.samples_rows:
            raise UserError(
                "oob_score needs rows left out. Set bootstrap=True or max_samples < 1.0."
            )
        training = design.bench.training
        tally = OutOfBag(self.voting_, training.n_outputs, len(training.y))
        for place, outputs in self._outputs(Queries(training.X)):
            tally.add(outputs, design.weights[place], design.draw.row_counts(design.members[place]))
        result = np.full((self._n_rows, training.n_outputs), np.nan)
        result[self._order] = tally.result().T
        if np.isnan(result).all():
            raise UserError("Every member drew every row, so none is out of bag. Add members.")
        return result
