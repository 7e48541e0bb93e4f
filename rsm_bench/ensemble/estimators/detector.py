"""The random subspace method for one-class classification and outlier detection."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.neighbors import LocalOutlierFactor

from rsm_bench.ensemble.anomaly import AnomalyScale
from rsm_bench.ensemble.combiners.tally import Tally
from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.recipe import Recipe
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Queries, is_amount
from rsm_bench.learners.detectors.one_class import ThresholdedDetector
from rsm_bench.learners.inputs import checked_learner
from rsm_bench.learners.outputs import Wanted
from rsm_bench.metrics import Task


class RandomSubspaceDetector(ThresholdedDetector, BaseEnsemble):
    """L outlier detectors, each trained on a random d of the D attributes.

    As everywhere in scikit-learn, `score_samples` is lower for stranger rows,
    `decision_function` is negative for outliers, and `predict` gives -1 for them and 1 otherwise.

    Parameters
    ----------
    estimator : detector or pipeline, default=None
        None is `LocalOutlierFactor()`. Any object with `score_samples` or `decision_function`.
    voting : {"auto", "mean", "max", "vote"} or function, default="auto"
        The members' mean ("auto") or highest anomaly score, or the share that flag the row. A
        function gets their scores, higher for stranger rows, shaped (members, rows).
    normalize : bool, default=True
        Turn each member's scores into z-scores against its training scores, so that subspaces
        of different sizes weigh the same. False combines raw scores.
    contamination : float in (0, 0.5], default=0.1
        The share of the training rows that `predict`, and each voting member, calls outliers.
    keep_copies : bool, default=False
        A LOF member keeps at most `n_neighbors` rows that are equal in its subspace, as more would
        make their density infinite. True keeps them all, as scikit-learn and PyOD do.

    Notes
    -----
    The other parameters, and the attributes, are those of `RandomSubspaceClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> from rsm_bench import RandomSubspaceDetector
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> RandomSubspaceDetector(n_estimators=20, random_state=0).fit(X).predict([[0] * 6, [5] * 6])
    array([ 1, -1])
    """

    _task: ClassVar[Task] = "detection"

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
        normalize: bool = True,
        contamination: float = 0.1,
        keep_copies: bool = False,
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
        self.normalize = normalize
        self.contamination = contamination
        self.keep_copies = keep_copies
        self.scale = scale
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def recipe(self) -> Recipe:
        return Recipe(
            self.max_features, self.replace, self.max_samples, self.bootstrap, self.sampler,
            self.feature_weights,
        )  # fmt: skip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the members, and set the threshold of `predict`.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
        y : ignored

        Returns
        -------
        self
        """
        if not (is_amount(self.contamination) and 0 < self.contamination <= 0.5):
            raise UserError(f"contamination={self.contamination!r} must lie in (0, 0.5].")
        estimator = checked_learner(self.estimator, LocalOutlierFactor(), self._task)
        scale = AnomalyScale(self.normalize, self.contamination)
        bench = self._workbench(
            estimator,
            X,
            None,
            engine=self.engine,
            anomaly_scale=scale,
            keeps_copies=self.keep_copies,
        )
        design = self._fit_members(bench)
        if design.draw.samples_rows or self.n_constant_members_:
            scores = self._combined(Queries(bench.training.X))
        else:  # the members scored these rows while they were fitted
            tally = Tally(self._task, [self.combiner_])
            for batch in self._batches:
                tally.add(batch.on_training_rows(), np.ones(len(batch)))
            scores = tally.result(self.combiner_)
        self.offset_ = float(np.quantile(-scores, self.contamination))
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """The combined score of each row, which is lower for stranger rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)

        Returns
        -------
        scores : ndarray of shape (n_rows,)
        """
        return -self._combined(self._queries(X))

    def member_scores(self, X: Any, raw: bool = False) -> np.ndarray:
        """Every member's score, which is lower for stranger rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
        raw : bool, default=False
            Give the scores as they are before `normalize`.

        Returns
        -------
        scores : ndarray of shape (n_estimators, n_rows)
        """
        if not raw:
            return -self._member_outputs(X)[:, 0]
        queries = self._queries(X)
        outputs = (batch.raw.outputs(queries, 0, len(batch), Wanted()) for batch in self._batches)
        return -np.concatenate([part.values[:, 0] for part in outputs])
