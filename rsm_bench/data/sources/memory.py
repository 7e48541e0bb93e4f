"""Data that is handed over in Python: arrays and DataFrames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rsm_bench.data.limits import check_shape
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError


@dataclass(frozen=True, eq=False, repr=False)
class InMemory:
    """Without `y`, the label is a column of `X`, as in a file. Rows are matched by position."""

    X: Any
    y: Any = None
    groups: Any = None

    def table(self) -> Table:
        frame = _as_frame(self.X)
        names = [name if isinstance(name, str) else f"x{name}" for name in frame.columns]
        table = Table(names, [_as_column(column) for _, column in frame.items()])
        table.is_users_file = self.y is None
        if self.groups is not None:
            table.groups = _append(table, "groups", self.groups)
        if self.y is not None:
            table.target = _append(table, "y", self.y)
            table.declares_types = pa.types.is_floating(table.columns[-1].type)
        return table


def _as_frame(X: Any) -> pd.DataFrame:
    X = X.to_pandas() if hasattr(X, "to_pandas") else X  # Polars and Arrow
    try:
        n_rows, n_columns = X.shape if hasattr(X, "shape") else np.shape(X)
    except ValueError:
        raise UserError("X must be a table, with a row for each sample.") from None
    check_shape(n_rows, n_columns)
    return pd.DataFrame(X.toarray() if hasattr(X, "tocsr") else X).infer_objects()


def _as_column(values: pd.Series) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    try:
        return pa.chunked_array([pa.array(values, from_pandas=True)])
    except pa.ArrowException:  # of mixed types
        return pa.chunked_array([pa.array(values.astype("str"), from_pandas=True)])


def _append(table: Table, name: str, values: Any) -> str:
    """Add a column, under a name that no other has."""
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    n_rows = len(table.columns[0]) if table.columns else 0
    if np.shape(values) not in ((n_rows,), (n_rows, 1)):
        raise UserError(
            f"{name} needs one value for each of the {n_rows:,} rows; got shape {np.shape(values)}."
        )
    while name in map(str.casefold, table.names):
        name += "_"
    table.names.append(name)
    table.columns.append(_as_column(pd.DataFrame(values).infer_objects().iloc[:, 0]))
    return name
