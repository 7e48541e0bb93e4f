"""What the classifier and the regressor share: their parameters, and out-of-bag scores."""

from typing import Any, ClassVar

import numpy as np

from rsm_bench.ensemble.design import Design
from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.recipe import Recipe
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Queries
from rsm_bench.metrics import BUILT_IN, Predicted


class BaseSupervisedEnsemble(BaseEnsemble):
    # As for scikit-learn's group splitters, routed groups arrive without `set_fit_request`.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        *,
        max_features: Any = 0.5,
        replace: bool | str = False,
        max_samples: Any = 1.0,
        bootstrap: bool = False,
        sampler: Any = None,
        voting: Any = "auto",
        feature_weights: Any = None,
        feature_groups: Any = None,
        always: Any = None,
        vote_weights: str | None = None,
        candidates: int = 1,
        scoring: Any = None,
        oob_score: bool = False,
        scale: bool = False,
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
        self.sampler = sampler
        self.voting = voting
        self.feature_weights = feature_weights
        self.feature_groups = feature_groups
        self.always = always
        self.vote_weights = vote_weights
        self.candidates = candidates
        self.scoring = scoring
        self.oob_score = oob_score
        self.scale = scale
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def recipe(self) -> Recipe:
        return Recipe(
            self.max_features, self.replace, self.max_samples, self.bootstrap, self.sampler,
            self.feature_weights, self.vote_weights, self.candidates,
        )  # fmt: skip

    def _fit_supervised(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, oob_metric: str
    ) -> np.ndarray | None:
        """Fit. With `oob_score`, gives the out-of-bag outputs, NaN for a row that all drew."""
        if self.oob_score and groups is not None:
            raise UserError(
                "oob_score would score a row by members that saw its group. "
                "Cross-validate with GroupKFold instead."
            )
        bench = self._workbench(
            estimator, X, y, sample_weight, groups, self.scoring, engine=self.engine
        )
        self.scoring_ = bench.metric.name
        design = self._fit_members(bench)
        if not self.oob_score:
            return None
        metric = BUILT_IN[oob_metric] if self.scoring is None else bench.metric
        rows, predicted = self._out_of_bag(design, ranks=metric.reads == "scores")
        self.oob_score_ = metric.measure(bench.truth.take(rows), predicted)
        outputs = np.full((self._n_rows, bench.training.n_outputs), np.nan)
        outputs[self._order[rows]] = np.atleast_2d(predicted.outputs).T
        return outputs

    def _out_of_bag(self, design: Design, ranks: bool) -> tuple[np.ndarray, Predicted]:
        if not design.draw.samples_rows:
            raise UserError(
                "oob_score needs rows left out. Set bootstrap=True or max_samples < 1.0."
            )
        bench, training = design.bench, design.bench.training
        tally = bench.out_of_bag(self.voting_)
        wanted = bench.wanted(labels=self.voting_ == "hard", scores=ranks)
        for place, outputs in self._outputs(Queries(training.X), wanted):
            tally.add(outputs, design.weights[place], design.draw.row_counts(place))
        rows, predicted = tally.predicted()
        if not len(rows):
            raise UserError("Every member drew every row, so none is out of bag. Add members.")
        return rows, predicted
