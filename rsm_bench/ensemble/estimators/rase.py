"""Random subspace ensemble classification (Tian and Feng, 2021, JMLR 22(45))."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Tags

from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.sampling import Draw, Sampling
from rsm_bench.ensemble.workbench import Workbench, in_threads, one_blas_thread
from rsm_bench.errors import UserError, unknown
from rsm_bench.kernels.compiling import kernel
from rsm_bench.learners.base import Members, Queries, Training, is_count
from rsm_bench.learners.inputs import encode_labels
from rsm_bench.learners.linear.lda import Discriminant
from rsm_bench.learners.neighbours.learner import Neighbours
from rsm_bench.learners.registry import Batch, in_units, safe_units

BASES = ("lda", "knn")
_NEIGHBOURS = np.array([3, 5, 7, 9, 11])

# Scores candidate subspaces, lower being better, and gives each one's number of neighbours.
Criterion = Callable[[Members], tuple[np.ndarray, np.ndarray]]


class RaSEClassifier(ClassifierMixin, BaseEnsemble):
    """For two classes: each member is the best of many small random subspaces.

    Parameters
    ----------
    base : {"lda", "knn"}, default="lda"
        LDA members are chosen by the ratio information criterion, and k-NN members, with k from
        3, 5, 7, 9 and 11, by leave-one-out error. Scale the features for k-NN.
    n_estimators : int, default=200
        B1 in the paper.
    candidates : int, default=500
        B2: subspaces drawn for each member.
    max_features : int, default=None
        The largest subspace; None is min(D, floor(sqrt(N))).
    iterations : int, default=0
        Further rounds, which favour the attributes that the round before kept.
    feature_groups, always, n_jobs, random_state
        As for `RandomSubspaceClassifier`.

    Attributes
    ----------
    subspaces_ : list of index arrays
    feature_importances_ : array of shape (D,)
        The share of members that hold each attribute.
    threshold_ : float
        The second class is predicted above this share of the votes. It minimises training error.
    """

    _task = "classification"
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        base: str = "lda",
        n_estimators: int = 200,
        *,
        candidates: int = 500,
        max_features: int | None = None,
        iterations: int = 0,
        feature_groups: Any = None,
        always: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.base = base
        self.n_estimators = n_estimators
        self.candidates = candidates
        self.max_features = max_features
        self.iterations = iterations
        self.feature_groups = feature_groups
        self.always = always
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _encode_target(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes, self.classes_ = encode_labels(y)
        if len(self.classes_) != 2:
            raise UserError(
                f"Only binary classification is supported. RaSE got {len(self.classes_)} class(es)."
            )
        return codes, self.classes_

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """With `groups`, the error of a k-NN member leaves out a row's whole group."""
        if self.base not in BASES:
            raise unknown("base", self.base, BASES)
        if not (is_count(self.candidates) and is_count(self.iterations, least=0)):
            raise UserError("candidates must be at least 1, and iterations at least 0.")
        base = LinearDiscriminantAnalysis() if self.base == "lda" else KNeighborsClassifier()
        bench = self._workbench(base, X, y, groups=groups)
        training, n_attributes = bench.training, len(bench.bounds) - 1
        units, _ = safe_units(base, training)
        learner: Any
        if self.base == "lda":
            learner = Discriminant(base, in_units(training, units, None))
            criterion = _information_criterion(learner)
        else:
            learner = Neighbours(base, training)
            criterion = _leave_one_out(learner, training)
        largest = min(bench.n_drawable, self.max_features or math.isqrt(len(training.y)))
        plan = Sampling(max_features=(1, largest))
        for iteration in range(self.iterations + 1):
            draw = bench.draw(plan)
            kept, k = self._select(bench, draw, criterion, iteration)
            subspaces = draw.subspaces(kept)
            shares = np.bincount(subspaces.columns, minlength=n_attributes) / len(kept)
            is_favoured = shares > 0.1 / math.log(max(bench.n_drawable, 2))
            plan = replace(
                plan, feature_weights=np.where(is_favoured, shares, 0.1 / bench.n_drawable)
            )
        members = draw.members(kept)
        fitted = learner.fit(members) if self.base == "lda" else learner.fit_each(members, k)
        is_constant = np.zeros(len(kept), bool)
        self._batches = [Batch(fitted, np.arange(len(kept) + 1), {}, 2, is_constant, units)]
        self.voting_, self.member_weights_ = "hard", np.ones(len(kept))
        self.engine_, self.feature_importances_ = learner.engine, shares
        self.subspaces_ = [subspaces.columns_of(index) for index in range(len(kept))]
        self.threshold_ = _best_threshold(self._combined(Queries(training.X))[1], training.y)
        return self

    @one_blas_thread()
    def _select(
        self, bench: Workbench, draw: Draw, criterion: Criterion, iteration: int
    ) -> tuple[np.ndarray, np.ndarray]:
        def best_candidate(member: int) -> tuple[int, int]:
            candidates = (iteration << 40) + member * self.candidates + np.arange(self.candidates)
            losses, k = criterion(draw.members(candidates))
            return candidates[losses.argmin()], k[losses.argmin()]

        chosen = in_threads(best_candidate, range(self.n_estimators), bench.n_threads)
        kept, k = np.array(list(chosen)).T.copy()
        return kept, k

    def decision_function(self, X: Any) -> np.ndarray:
        """The second class's share of the votes, less `threshold_`."""
        return self._combined(self._queries(X))[1] - self.threshold_

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of the votes, stretched so that `threshold_` falls at one half."""
        margin = self.decision_function(X)
        room = np.where(margin > 0, 1 - self.threshold_, self.threshold_)
        second = 0.5 + 0.5 * margin / np.where(room > 0, room, 1)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]


def _information_criterion(learner: Discriminant) -> Criterion:
    """RIC: a penalty for each column, less the squared Mahalanobis distance between the classes."""
    y = learner.training.y
    penalty, prior = math.log(math.log(len(y))) / math.sqrt(len(y)), y.mean()

    def criterion(members: Members) -> tuple[np.ndarray, np.ndarray]:
        # The first class's bias is its log prior less half its squared distance from the centre.
        distances = 2 * (math.log(1 - prior) - learner.fit(members).biases[:, 0]) / prior**2
        return penalty * (np.diff(members.bounds) + 1) - distances, np.zeros(len(members), int)

    return criterion


def _leave_one_out(learner: Neighbours, training: Training) -> Criterion:
    own_rows = Queries(training.X)
    groups = np.arange(len(training.y)) if training.groups is None else training.groups
    most_left_out = int(np.bincount(groups).max())
    choices = _NEIGHBOURS[len(training.y) - most_left_out >= _NEIGHBOURS]
    if not len(choices):
        raise UserError(
            f"RaSE with k-NN needs at least 4 rows, 3 of them outside any one group; "
            f"got n_samples = {len(training.y)}."
        )

    def criterion(members: Members) -> tuple[np.ndarray, np.ndarray]:
        depths = [int(choices[-1]) + most_left_out] * len(members)
        searches = learner.index.nearest(own_rows, members, 0, depths, True)
        errors = np.array(
            [_errors_by_k(found.neighbours, training.y, groups) for found in searches]
        )
        return errors[:, choices].min(axis=1), choices[errors[:, choices].argmin(axis=1)]

    return criterion


@kernel
def _errors_by_k(neighbours: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    errors = np.zeros(neighbours.shape[1] + 1, np.int64)
    for row in range(len(y)):
        k = votes = 0
        for other in neighbours[row]:
            if groups[other] != groups[row]:
                k, votes = k + 1, votes + y[other]
                errors[k] += (2 * votes > k) != y[row]
    return errors


def _best_threshold(shares: np.ndarray, y: np.ndarray) -> float:
    """Of the cuts between distinct shares with the fewest errors, the one nearest one half."""
    levels = np.unique(np.concatenate([shares, [0.0, 1.0]]))
    cuts = np.append((levels[:-1] + levels[1:]) / 2, 1.0)
    missed = np.searchsorted(np.sort(shares[y == 1]), cuts, side="right")
    cleared = np.searchsorted(np.sort(shares[y == 0]), cuts, side="right")
    best = cuts[missed - cleared == (missed - cleared).min()]
    return float(best[np.abs(best - 0.5).argmin()])
