"""From a user's table to the columns that members see, keeping track of their attributes."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rsm_bench.errors import UserError

_MISSING, _UNSEEN = -1, -2
_MOST_CELLS = 2**30


@dataclass(frozen=True)
class Levels:
    """Numbers the values of each nominal column, so that a table becomes one float matrix."""

    by_column: dict[int, pd.Index]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        levels = {}
        for place, dtype in enumerate(table.dtypes):
            if pd.api.types.is_numeric_dtype(dtype):
                continue
            if dtype.kind in "mM":
                raise UserError(
                    f"Column {table.columns[place]!r} holds dates or durations. "
                    "Convert it to numbers or drop it."
                )
            column = table.iloc[:, place]
            if not _holds_numbers(column):
                levels[place] = pd.Index(sorted(column.dropna().unique(), key=str), dtype=object)
        return cls(levels)

    def to_matrix(self, table: pd.DataFrame) -> np.ndarray:
        if not self.by_column:
            return _numbers(table)
        matrix = np.empty(table.shape, order="F")
        numeric = [place for place in range(table.shape[1]) if place not in self.by_column]
        matrix[:, numeric] = _numbers(table.iloc[:, numeric])
        for place, levels in self.by_column.items():
            column = pd.Categorical(table.iloc[:, place])
            known = levels.get_indexer(column.categories.astype(object))
            matrix[:, place] = np.append(np.where(known < 0, _UNSEEN, known), _MISSING)[
                column.codes
            ]
        return matrix


def _holds_numbers(column: pd.Series) -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal")
    return column.dtype == object and pd.api.types.infer_dtype(column) in kinds


def _numbers(table: pd.DataFrame) -> np.ndarray:
    return table.to_numpy(np.float64, na_value=np.nan)


class Encoder:
    """Imputes, one-hot encodes and optionally standardises, as learnt from training rows alone.

    Attribute a becomes columns `bounds[a]` .. `bounds[a + 1] - 1`. A missing number gets the
    median. A missing nominal value is a level of its own. Two levels need only one column.
    """

    def __init__(
        self,
        X: Any,
        nominal: list[int],
        scale: bool = False,
        missing: Literal["fill", "keep"] = "fill",
    ) -> None:
        levels = {place: np.unique(X[:, place]) for place in nominal}
        levels = {place: own[-1:] if len(own) <= 2 else own for place, own in levels.items()}
        widths = np.ones(X.shape[1], np.int64)
        widths[nominal] = [len(own) for own in levels.values()]
        if nominal and X.shape[0] * widths.sum() > _MOST_CELLS:
            raise UserError(
                f"Column {widths.argmax()} has {widths.max():,} distinct values, which makes the "
                f"one-hot table larger than {_MOST_CELLS:,} cells. Drop it or group its values."
            )
        self.bounds = np.concatenate([[0], np.cumsum(widths)])
        self.attributes = np.repeat(np.arange(X.shape[1]), widths)
        self._is_indicator = np.isin(self.attributes, nominal)
        self._levels = np.concatenate([[], *levels.values()])
        self._fill = _fill_values(X) if missing == "fill" else None
        self._centre = self._scale = None
        if scale:
            columns = self.transform(X)
            is_scaled = ~self._is_indicator & (np.ptp(columns, axis=0) > 0)
            self._centre = np.where(is_scaled, columns.mean(axis=0), 0)
            self._scale = np.where(is_scaled, columns.std(axis=0), 1)

    def transform(self, X: Any) -> Any:
        if sparse.issparse(X):
            X = sparse.csc_array(X, copy=True)
            if self._fill is not None and (holes := np.isnan(X.data)).any():
                X.data[holes] = np.repeat(self._fill, np.diff(X.indptr))[holes]
            return X
        if self._fill is not None and np.isnan(X.sum()):
            X = np.where(np.isnan(X), self._fill, X)
        if len(self._levels):
            X = X.take(self.attributes, axis=1)
            X[:, self._is_indicator] = X[:, self._is_indicator] == self._levels
        if self._centre is not None:
            X = (X - self._centre) / self._scale
        return np.require(X, requirements=["C", "W"])  # one layout, so one compiled kernel


def _fill_values(X: Any) -> np.ndarray:
    """Medians. Sorting is slow, so columns that are complete in training settle for the mean."""
    fill = np.asarray(X.sum(axis=0)).ravel() / X.shape[0]
    for place in np.flatnonzero(np.isnan(fill)):
        column = X[:, [place]].toarray() if sparse.issparse(X) else X[:, place]
        known = column[~np.isnan(column)]
        fill[place] = np.median(known) if len(known) else 0.0
    return fill
