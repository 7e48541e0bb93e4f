"""Match a parameter that has a value for each feature with the columns of X."""

from typing import Any

import pandas as pd

from rsm_bench.errors import UserError


def in_column_order(values: Any, columns: pd.Index, parameter: str) -> Any:
    """Values that name their columns, as a Series or a dict does, are matched by name."""
    if not isinstance(values, pd.Series | dict):
        return values
    values = pd.Series(values)
    if values.index.equals(columns):
        return values.to_numpy()
    if not values.index.is_unique or set(values.index) != set(columns):
        if values.index.equals(pd.RangeIndex(len(columns))):  # an index that names nothing
            return values.to_numpy()
        strangers = values.index.symmetric_difference(columns, sort=False)
        raise UserError(
            f"{parameter} must name each column of X once, but they differ in "
            f"{strangers[:5].tolist()}. Correct its index, or pass an array in the columns' order."
        )
    return values.loc[columns].to_numpy()
