"""Standardise a sparse table's columns without filling it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from rsm_bench.learners.units import Units, power_of_two
from rsm_bench.sparsity import canonical, column_sums, entry_columns, well_filled, with_columns

_FARTHEST = 1e30  # in spreads, as in `Units`


@dataclass(frozen=True)
class SparseScaling:
    """`Units` in which most columns keep their origin, so that their zeros stay zeros."""

    units: Units

    @classmethod
    def standard(cls, X: sparse.csc_array, mutes_constants: bool, may_centre: bool) -> Self:
        """Variance 1, as `Units.standard` gives. Only well-filled columns are ever centred.

        The mean of any other lies within about one spread of zero, and so costs no digits.
        """
        columns = entry_columns(X)
        largest = np.zeros(X.shape[1])
        np.fmax.at(largest, columns, np.abs(X.data))
        factors = power_of_two(largest)
        values = X.data * factors[columns]
        is_known = ~np.isnan(values)
        n_zeros = X.shape[0] - np.diff(X.indptr)
        counts = np.maximum(n_zeros + column_sums(X, is_known), 1)
        means = column_sums(X, np.where(is_known, values, 0)) / counts
        squares = column_sums(X, np.where(is_known, values - means[columns], 0) ** 2)
        spreads = np.sqrt((squares + n_zeros * means**2) / counts)
        spreads[largest == 0] = np.inf if mutes_constants else factors[largest == 0]
        origins, filled = np.zeros(X.shape[1]), well_filled(X)
        exact = Units.standard(X[:, filled].toarray(), mutes_constants=mutes_constants)
        spreads[filled], origins[filled] = exact.spreads, exact.origins if may_centre else 0
        return cls(Units(factors, origins, spreads))

    def take(self, columns: np.ndarray) -> Self:
        return replace(self, units=self.units.take(columns))

    def transform(self, X: sparse.csc_array) -> sparse.csc_array:
        columns, units = entry_columns(X), self.units
        with np.errstate(over="ignore"):
            values = (X.data * units.factors[columns]).clip(-1e308, 1e308) / units.spreads[columns]
        scaled = sparse.csc_array(
            (values.clip(-_FARTHEST, _FARTHEST), X.indices, X.indptr), X.shape
        )
        if not len(centred := np.flatnonzero(units.origins)):
            return canonical(scaled)
        return with_columns(scaled, centred, units.take(centred).transform(X[:, centred].toarray()))
