"""The random subspace method for classification."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.metaestimators import available_if

from rsm_bench.ensemble.estimators.supervised import BaseSupervisedEnsemble
from rsm_bench.learners.inputs import checked_learner, encode_labels
from rsm_bench.learners.outputs import Wanted
from rsm_bench.learners.traits import ranks_by_decisions


class RandomSubspaceClassifier(ClassifierMixin, BaseSupervisedEnsemble):
    """L classifiers, each trained on a random d of the D attributes (Ho, 1998).

    Takes arrays, sparse matrices, and DataFrames with nominal columns and missing values.
    A nominal attribute enters a subspace whole, however many columns encode it.

    Parameters
    ----------
    estimator : classifier or pipeline, default=None
        None is an unpruned `DecisionTreeClassifier`.
    n_estimators : int, default=100
        L.
    max_features : int, float, str, tuple or list, default=0.5
        d, as a count, as a share (d = max(1, floor(share * D))), "half" or "sqrt". A tuple
        (low, high) draws d for each member, a list gives each its own, and "tuned" chooses d by
        cross-validation on the training rows.
    replace : bool or "matched", default=False
        True draws attributes with replacement and passes a repeat to the member twice.
        "matched" keeps the distinct attributes of that same draw.
    max_samples : int, float, tuple or list, default=1.0
        Rows for each member, in the same forms as `max_features`.
    bootstrap : bool, default=False
        Draw rows with replacement.
    voting : {"auto", "soft", "hard", "product", "median", "max"}, default="auto"
        "soft" is the mean posterior, and "hard" the majority of the members' own `predict`, with
        ties to the first class. "auto" is soft, unless the learner has no `predict_proba` or sets
        its own threshold.
    feature_weights : array of shape (D,), Series, dict or "univariate", default=None
        Draw attributes in proportion to these, or to their correlation with the target. A Series
        or a dict is matched with the columns by name.
    feature_groups : array of shape (D,), Series or dict, default=None
        A label for each attribute. Those with one label are drawn together, with their mean
        weight, and `max_features` counts groups.
    always : list of names or positions, default=None
        Attributes that every member sees, on top of those that it draws.
    vote_weights : "cv", default=None
        Weight members by how far they beat chance in cross-validation on the training rows.
    candidates : int, default=1
        Draw this many times L subspaces and keep the L best in that cross-validation.
    scoring : str, function or Metric, default=None
        The metric by which d is tuned and members are weighted and kept: a name such as "mcc", an
        import path, or a function of (y_true, y_pred) for which higher is better. None is accuracy,
        but balanced accuracy if one class holds over 80% of the rows. The positive class is the
        rarest.
    oob_score : bool, default=False
        Score each training row with the members that did not draw it: by `scoring` if that is
        given, and otherwise by accuracy.
    engine : {"auto", "sklearn"}, default="auto"
        "auto" takes a tuned path where one computes the same model as `estimator`.
    n_jobs : int, default=None
        Threads. The result does not depend on it.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    subspaces_, rows_ : list of index arrays
        Each member's attributes and training rows.
    member_weights_, feature_weights_, feature_importances_ : arrays
    max_features_ : int
        The d used (the mean, if it varies).
    voting_, scoring_, engine_ : str
        The rule, the metric and the path used.
    n_constant_members_ : int
        Members whose attributes were all constant. They predict the class priors.
    oob_score_, oob_decision_function_
        With `oob_score=True`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = RandomSubspaceClassifier(random_state=0).fit(X, y)
    >>> len(model.subspaces_), len(model.subspaces_[0]), model.engine_
    (100, 6, 'tree')
    """

    _task = "classification"

    def _encode_target(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes, self.classes_ = encode_labels(y)
        return codes, self.classes_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with one label in `groups`, such as a subject, share every inner fold."""
        estimator = checked_learner(self.estimator, DecisionTreeClassifier(), self._task)
        out_of_bag = self._fit_supervised(estimator, X, y, sample_weight, groups, "accuracy")
        if out_of_bag is not None:
            self.oob_decision_function_ = out_of_bag
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The combined posteriors; under hard voting, the shares of the votes."""
        return self._combined(self._queries(X)).T

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @available_if(lambda self: ranks_by_decisions(self.estimator))
    def decision_function(self, X: Any) -> np.ndarray:
        """The members' mean decision values, for a learner that has those and no probabilities.

        Shaped (rows, classes); with two classes, the second's alone. They rank rows more finely
        than votes do, though `predict` follows the votes.
        """
        queries, wanted = self._queries(X), Wanted(labels=True, decisions=True)
        decisions = self._tally(queries, wanted, effective_n_jobs(self.n_jobs)).mean_decisions()
        assert decisions is not None
        return decisions[1] if len(decisions) == 2 else decisions.T

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """`predict_proba` of the first 1, 2, ..., L members."""
        return (combined.T for combined in self._staged(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return (self.classes_[combined.argmax(axis=0)] for combined in self._staged(X))

    def member_predict_proba(self, X: Any) -> np.ndarray:
        """Every member's posteriors, shaped (members, rows, classes)."""
        return self._member_outputs(X).transpose(0, 2, 1)
