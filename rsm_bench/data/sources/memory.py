"""Data that is handed over in Python: arrays, sparse matrices and DataFrames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rsm_bench.data.limits import check_shape
from rsm_bench.data.sparse_columns import SparseColumns, extended
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError
from rsm_bench.sparsity import is_sparse


@dataclass(frozen=True, eq=False, repr=False)
class InMemory:
    """Without `y`, the label is a column of `X`, as in a file. Rows are matched by position."""

    X: Any
    y: Any = None
    groups: Any = None

    def table(self) -> Table:
        table = _as_table(self.X)
        table.is_users_file = self.y is None
        if self.groups is not None:
            table.groups = _append(table, "groups", self.groups)
        if self.y is not None:
            table.target = _append(table, "y", self.y)
            table.declares_types = pa.types.is_floating(table.columns[-1].type)
        return table


def _as_table(X: Any) -> Table:
    X = X.to_pandas() if hasattr(X, "to_pandas") else X  # Polars and Arrow
    try:
        n_rows, n_columns = X.shape if hasattr(X, "shape") else np.shape(X)
    except ValueError:
        raise UserError("X must be a table, with a row for each sample.") from None
    if is_sparse(X):
        columns = SparseColumns.of(X)
        return Table([f"x{position}" for position in range(n_columns)], columns)
    check_shape(n_rows, n_columns)
    frame = pd.DataFrame(X).infer_objects()
    names = [name if isinstance(name, str) else f"x{name}" for name in frame.columns]
    return Table(names, [_as_column(column) for _, column in frame.items()])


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
    column = _as_column(pd.DataFrame(values).infer_objects().iloc[:, 0])
    table.columns = extended(table.columns, [column])
    return name
