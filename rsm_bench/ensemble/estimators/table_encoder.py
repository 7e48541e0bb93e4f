"""The sweep's preparation of a table, as a step for a model that is no ensemble of ours."""

from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rsm_bench.ensemble.preparation import encoder_for
from rsm_bench.learners.levels import checked_matrix


class TableEncoder(TransformerMixin, BaseEstimator):
    """Impute, one-hot encode and scale a table, as far as `model` needs it.

    `as_member` prepares it as for a member of an ensemble, and not as for a rival.
    """

    def __init__(self, model: Any, scale: bool = False, as_member: bool = False) -> None:
        self.model = model
        self.scale = scale
        self.as_member = as_member

    def fit(self, X: Any, y: Any = None) -> Self:
        matrix, self.levels_ = checked_matrix(self, X, None, "csc")
        self.encoder_ = encoder_for(
            self.model,
            matrix,
            self.levels_.nominal(matrix.shape[1]),
            runs_whole=not self.as_member,
            scales=self.scale,
            mutes_constants=y is not None,
            matches_dense=True,
        )
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        columns = self.encoder_.transform(checked_matrix(self, X, self.levels_, "csc")[0])
        if self.encoder_.one_hot or self.encoder_.keeps_sparse:
            return columns
        frame = pd.DataFrame(columns, columns=getattr(self, "feature_names_in_", None))
        for place, levels in self.levels_.by_column.items():
            codes = frame.iloc[:, place].fillna(-1).astype(int)
            frame.isetitem(place, pd.Categorical.from_codes(codes, levels))
        return frame
