"""An ensemble's members as scikit-learn estimators, under the names that its bagging uses."""

from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from rsm_bench.ensemble.encoding import Encoder
from rsm_bench.errors import UserError
from rsm_bench.learners.base import dense
from rsm_bench.learners.levels import Levels
from rsm_bench.learners.rebuilding import behind
from rsm_bench.learners.traits import takes_sparse

# For each ensemble, the batches that were last rebuilt and the result. Kept here, outside the
# ensemble, so that looking at the members does not enlarge its pickle.
_rebuilt: WeakKeyDictionary[Any, tuple[list[Any], list[Any]]] = WeakKeyDictionary()


class MembersMixin:
    """Gives a fitted ensemble `estimators_`, `estimators_features_` and `estimators_samples_`."""

    estimator_: Any
    subspaces_: list[np.ndarray]
    _batches: list[Any]
    _encoder: Encoder
    _levels: Levels
    _columns: pd.Index

    @property
    def estimators_(self) -> list[Any]:
        """The members, as fitted scikit-learn estimators. They are built when first read.

        Member i takes the attributes `estimators_features_[i]` of `X`, in that order, and gives
        what `member_predict_proba`, `member_predict` or `member_scores(raw=True)` gives for it.
        As in scikit-learn's bagging, a classifier's labels are positions in `classes_`, unless
        a setting such as `class_weight` names the classes. Changing a member is no way to change
        the ensemble.

        A member is a bare copy of `estimator_`, with these exceptions.

        - It ends a `Pipeline` if the training table had nominal attributes or missing values, or
          was sparse and either is scaled or must be dense for the learner. The first step encodes
          the attributes, and its `get_feature_names_out` names the columns.
        - It follows a `StandardScaler` if dense columns were scaled, or converted from extreme
          units. Trees and LDA on their tuned paths do not: they are in the units of `X`.
        - If it had nothing to learn from, it is a dummy model, or on the tuned path for trees a
          single leaf.
        - On the generic path, the model is `regressor_` of a `TransformedTargetRegressor` if the
          target was scaled, and `estimator_` of a wrapper if its probabilities lack a class.
        - It is a subclass where scikit-learn's own would predict otherwise: a tree on columns
          that are tiny, huge or far from zero, and a neighbour model on such columns, on sparse
          ones, or on columns that all repeat values.

        Notes
        -----
        scikit-learn's trees round `X` to float32, so a value within that rounding above a
        threshold goes left. Its neighbour models break ties their own way. Its linear models
        and `KNNDetector` lose digits on columns very far from zero, and `KNNDetector` and LOF on
        those that are tiny or huge. If training had no missing values, members do not fill
        them in as the ensemble does.
        """
        check_is_fitted(self, "subspaces_")
        batches, estimators = _rebuilt.get(self, (None, []))
        if batches is not self._batches:
            places = [(batch, member) for batch in self._batches for member in range(len(batch))]
            estimators = [
                self._rebuild_member(batch, member, attributes)
                for (batch, member), attributes in zip(places, self.subspaces_, strict=True)
            ]
            _rebuilt[self] = self._batches, estimators
        return estimators

    @property
    def estimators_features_(self) -> list[np.ndarray]:
        """For each member, the positions of its attributes, repeats included: `subspaces_`."""
        check_is_fitted(self, "subspaces_")
        return self.subspaces_

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each member, the positions of its training rows, repeats included: `rows_`."""
        check_is_fitted(self, "subspaces_")
        return self.rows_  # type: ignore[attr-defined]

    def _rebuild_member(self, batch: Any, member: int, attributes: np.ndarray) -> Any:
        encoder = self._encoder
        columns = encoder.columns_of(attributes)
        model = batch.as_estimator(
            member, self.estimator_, columns, encoder.scaling, encoder.keeps_sparse
        )
        makes_dense = encoder.saw_sparse and not (encoder.keeps_sparse and takes_sparse(model))
        encodes = self._levels.by_column or encoder.saw_missing or encoder.sparse_scaling
        if not (encodes or makes_dense):
            return model
        names = [
            name if isinstance(name, str) else f"x{name}" for name in self._columns[attributes]
        ]
        step = AttributeEncoder(
            names, self._levels.take(attributes), encoder.unscaled_for(attributes), makes_dense
        )
        return behind([("encode_attributes", step)], model)


class AttributeEncoder(TransformerMixin, BaseEstimator):
    """Encodes one member's attributes as its ensemble learnt to. Fitting it changes nothing.

    Parameters
    ----------
    names : list of str
        The attributes' names.
    levels : Levels
        The values of the nominal ones.
    encoder : Encoder
        Fills in missing numbers, gives levels their columns, and scales sparse ones.
    makes_dense : bool
        Whether a sparse table is made dense.
    """

    def __init__(
        self, names: list[str], levels: Levels, encoder: Encoder, makes_dense: bool
    ) -> None:
        self.names = names
        self.levels = levels
        self.encoder = encoder
        self.makes_dense = makes_dense

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def n_features_in_(self) -> int:
        return len(self.names)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        """Give the columns that the member's model takes. `X` is read by position."""
        if not sparse.issparse(X):
            X = pd.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X)
        if X.shape[1] != len(self.names):
            raise UserError(
                f"X has {X.shape[1]} columns, but this member takes {len(self.names)}. "
                "Select its entry of estimators_features_."
            )
        if not sparse.issparse(X):
            X = self.levels.to_matrix(X)
        X = check_array(X, accept_sparse="csc", dtype=np.float64, ensure_all_finite="allow-nan")
        columns = self.encoder.transform(X)
        return dense(columns) if self.makes_dense else columns

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the encoded columns: "heat" for a number, and "sky=rain" for a level."""
        names = self.names if input_features is None else list(input_features)
        return np.array(self.encoder.column_names(names, self.levels.by_column), object)
