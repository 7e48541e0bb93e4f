"""Random subspace ensemble classification (Tian and Feng, 2021, JMLR 22(45))."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rsm_bench.ensemble.combiners.rules import Hard
from rsm_bench.ensemble.combiners.threshold import ThresholdVote
from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.recipe import Recipe
from rsm_bench.ensemble.samplers.rase import RaSESampler
from rsm_bench.errors import unknown
from rsm_bench.learners.inputs import encode_labels

BASES = {"lda": LinearDiscriminantAnalysis, "knn": KNeighborsClassifier}


class RaSEClassifier(ClassifierMixin, BaseEnsemble):
    """For two classes: each member is the best of many small random subspaces.

    It is a `RandomSubspaceClassifier` with a `RaSESampler` and a `ThresholdVote`.

    Parameters
    ----------
    base : {"lda", "knn"}, default="lda"
        LDA members are chosen by the ratio information criterion, and k-NN members, with k from
        3, 5, 7, 9 and 11, by leave-one-out error. Scale the features for k-NN.
    n_estimators : int, default=200
        The number of members; B1 in the paper.
    candidates : int, default=500
        The subspaces that are tried for each member; B2 in the paper.
    max_features : int, default=None
        The largest subspace. None is the square root of the number of rows.
    iterations : int, default=0
        Further rounds, which favour the attributes that the round before kept.
    feature_groups, always, n_jobs, random_state
        As for `RandomSubspaceClassifier`.

    Attributes
    ----------
    subspaces_ : list of index arrays
        Each member's attributes.
    feature_importances_ : ndarray of shape (n_features,)
        The share of members that hold each attribute.
    threshold_ : float
        The second class is predicted above this share of the votes. It minimises training error.

    Examples
    --------
    >>> import numpy as np
    >>> from rsm_bench import RaSEClassifier
    >>> X = np.random.default_rng(0).normal(size=(100, 30))
    >>> model = RaSEClassifier(n_estimators=20, random_state=0).fit(X, X[:, 3] + X[:, 7] > 0)
    >>> np.flatnonzero(model.feature_importances_ > 0.9)
    array([3, 7])
    """

    _task = "classification"
    __metadata_request__fit: ClassVar = {"groups": True}
    voting = ThresholdVote()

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
        return codes, self.classes_

    def recipe(self) -> Recipe:
        settings = self.candidates, self.max_features, self.iterations, self.n_estimators
        return Recipe(sampler=RaSESampler(*settings))

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose and fit the members, and find the threshold.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Labels of two classes.
        groups : array of shape (n_rows,), default=None
            The error of a k-NN member then leaves out a row's whole group.
        """
        if self.base not in BASES:
            raise unknown("base", self.base, BASES)
        self._fit_members(self._workbench(BASES[self.base](), X, y, groups=groups))
        self.threshold_ = self.combiner_.threshold_
        return self

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self, "subspaces_")
        uses = np.bincount(np.concatenate(self.subspaces_), minlength=self.n_features_in_)
        return uses / len(self.subspaces_)

    def decision_function(self, X: Any) -> np.ndarray:
        """The second class's share of the votes, less `threshold_`, shaped (n_rows,)."""
        return self._combined(self._queries(X), Hard())[1] - self.threshold_

    def predict_proba(self, X: Any) -> np.ndarray:
        """The shares of the votes, stretched so that `threshold_` falls at one half."""
        return self._combined(self._queries(X)).T

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]
