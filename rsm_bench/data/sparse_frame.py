"""A dataset's attributes, when they are all numbers and mostly zero."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rsm_bench.data.limits import may_be_dense
from rsm_bench.sparsity import SparseArray

_FULLEST = 0.25  # of the cells; a fuller table is no smaller or quicker for being sparse


@dataclass(frozen=True, eq=False)
class SparseFrame:
    """Stands in for a DataFrame. A missing value is a stored NaN."""

    matrix: SparseArray  # canonical
    columns: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def filled_share(self) -> float:
        return self.matrix.nnz / (self.shape[0] * self.shape[1])

    def dense_if_full(self) -> "SparseFrame | pd.DataFrame":
        if self.filled_share <= _FULLEST or not may_be_dense(*self.shape):
            return self
        return pd.DataFrame(self.matrix.toarray("F"), columns=self.columns, copy=False)

    def entries_digest(self) -> bytes:
        """A hash of the stored values and their places."""
        values = np.where(np.isnan(self.matrix.data), np.nan, self.matrix.data)
        digest = hashlib.sha256(values.astype("<f8").data)
        for places in self.matrix.indices, self.matrix.indptr:
            digest.update(places.astype("<i8").data)
        return digest.digest()
