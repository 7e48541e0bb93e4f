"""Turn a table with nominal columns into one matrix of floats."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from rsm_bench.errors import UserError

T = TypeVar("T")

UNSEEN = -1.0  # the number of a level that training did not have; a missing one is NaN


@dataclass(frozen=True)
class Levels:
    """Numbers the values of each nominal column. A value goes by its text, so 1 is "1"."""

    by_column: dict[int, list[str]]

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
                levels[place] = sorted(set(map(_text, column.dropna().unique())))
        return cls(levels)

    def nominal(self, n_columns: int) -> np.ndarray:
        """For each column, whether it is nominal."""
        is_nominal = np.zeros(n_columns, bool)
        is_nominal[list(self.by_column)] = True
        return is_nominal

    def take(self, columns: np.ndarray) -> Self:
        """The levels of a table that has only these columns."""
        return type(self)(entries_at(self.by_column, columns))

    def to_matrix(self, table: pd.DataFrame) -> np.ndarray:
        if not self.by_column:
            return _numbers(table)
        matrix = np.empty(table.shape, order="F")
        numeric = [place for place in range(table.shape[1]) if place not in self.by_column]
        matrix[:, numeric] = _numbers(table.iloc[:, numeric])
        for place, levels in self.by_column.items():
            codes, values = pd.factorize(table.iloc[:, place])
            matrix[:, place] = np.array([*_positions(values, levels), np.nan])[codes]
        return matrix


def entries_at(by_column: dict[int, T], columns: np.ndarray) -> dict[int, T]:
    """The entries for `columns`, each under its position among those."""
    return {
        place: by_column[column]
        for place, column in enumerate(columns.tolist())
        if column in by_column
    }


def checked_matrix(
    estimator: Any, X: Any, levels: Levels | None, accept_sparse: Any = False
) -> tuple[Any, Levels]:
    """An estimator's input as floats, and its levels. Without `levels`, this is for `fit`."""
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        X = X.to_pandas()
    is_fitting = levels is None
    if levels is None:
        levels = Levels.of(X) if isinstance(X, pd.DataFrame) else Levels({})
    checks = {"accept_sparse": accept_sparse, "ensure_all_finite": "allow-nan", "dtype": np.float64}
    with np.errstate(over="ignore", invalid="ignore"):  # the check sums the values
        if not (isinstance(X, pd.DataFrame) or levels.by_column):
            return validate_data(estimator, X, reset=is_fitting, **checks), levels
        validate_data(estimator, X, reset=is_fitting, skip_check_array=True)
        return check_array(levels.to_matrix(pd.DataFrame(X)), input_name="X", **checks), levels


def _text(value: Any) -> str:
    is_float = isinstance(value, float | np.floating)
    return str(value).removesuffix(".0") if is_float else str(value)


def _meaning(text: str) -> float | str:
    """What a reader of files would make of the text: "01" is 1, and "TRUE" is true."""
    with suppress(ValueError):
        return float(text)
    return text.lower() if text.lower() in ("true", "false") else text


def _positions(values: Any, levels: list[str]) -> list[float]:
    """A file that lacks a column's one word is read as numbers, which must still find theirs."""
    by_text = {level: position for position, level in enumerate(levels)}
    texts = [_text(value) for value in values]
    if set(texts) <= by_text.keys():
        return [by_text[text] for text in texts]
    by_meaning = {_meaning(level): position for position, level in enumerate(levels)}
    return [by_text.get(text, by_meaning.get(_meaning(text), UNSEEN)) for text in texts]


def _holds_numbers(column: pd.Series) -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal")
    return column.dtype == object and pd.api.types.infer_dtype(column) in kinds


def _numbers(table: pd.DataFrame) -> np.ndarray:
    try:
        return table.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        texts = [name for name, dtype in table.dtypes.items() if dtype.kind not in "iufb"]
        raise UserError(
            f"The columns {texts} held numbers in training and do not now ({error}). Correct "
            "them, or give them the dtype 'category' in training."
        ) from None
