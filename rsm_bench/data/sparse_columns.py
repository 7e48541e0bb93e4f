"""The columns of a sparse source, which are written out only one by one and on request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from rsm_bench.data.limits import check_sparse_shape
from rsm_bench.sparsity import SparseArray, canonical


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """Reads like a list of columns. Those in `written`, such as labels, are empty in `matrix`."""

    matrix: SparseArray
    written: dict[int, pa.ChunkedArray]

    @classmethod
    def of(cls, matrix: Any) -> Self:
        check_sparse_shape(matrix.shape[0], matrix.shape[1], matrix.nnz)
        return cls(canonical(matrix), {})

    def __len__(self) -> int:
        return self.matrix.shape[1]

    def __getitem__(self, position: int) -> pa.ChunkedArray:
        position = range(len(self))[position]
        if position in self.written:
            return self.written[position]
        entries = slice(*self.matrix.indptr[position : position + 2])
        values = np.zeros(self.matrix.shape[0])
        values[self.matrix.indices[entries]] = self.matrix.data[entries]
        return pa.chunked_array([pa.array(values, from_pandas=True)])

    def __iter__(self) -> Iterator[pa.ChunkedArray]:
        return map(self.__getitem__, range(len(self)))


Columns: TypeAlias = list[pa.ChunkedArray] | SparseColumns


def written(columns: Columns) -> dict[int, pa.ChunkedArray]:
    """By position, the columns that are held cell by cell. Any others are numbers."""
    return columns.written if isinstance(columns, SparseColumns) else dict(enumerate(columns))


def with_written(columns: Columns, new: dict[int, pa.ChunkedArray]) -> Columns:
    """With `new` in the place of what `written` gave."""
    if isinstance(columns, SparseColumns):
        return SparseColumns(columns.matrix, new)
    return list(new.values())


def extended(columns: Columns, more: Sequence[pa.ChunkedArray]) -> Columns:
    if not isinstance(columns, SparseColumns):
        return [*columns, *more]
    matrix = _widened(columns.matrix, len(more))
    return SparseColumns(matrix, columns.written | dict(enumerate(more, len(columns))))


def picked(columns: Columns, positions: Sequence[int]) -> Columns:
    if not isinstance(columns, SparseColumns):
        return [columns[position] for position in positions]
    moved = {new: columns[old] for new, old in enumerate(positions) if old in columns.written}
    return SparseColumns(columns.matrix[:, positions], moved)


def padded(columns: SparseColumns) -> SparseColumns:
    """With a column of zeros at the end."""
    return SparseColumns(_widened(columns.matrix, 1), columns.written)


def rows_of(columns: Columns, rows: Sequence[int | None]) -> Columns:
    indices = pa.array(rows)
    taken = {position: column.take(indices) for position, column in written(columns).items()}
    if isinstance(columns, SparseColumns):
        return SparseColumns(canonical(columns.matrix[rows]), taken)
    return list(taken.values())


def as_sparse(columns: Columns) -> SparseColumns:
    """With every column of floats in the matrix."""
    if isinstance(columns, SparseColumns):
        return columns
    others = {i: column for i, column in enumerate(columns) if column.type != pa.float64()}
    values = np.zeros((len(columns[0]), len(columns)), order="F")
    for position, column in enumerate(columns):
        if position not in others:
            values[:, position] = column.to_numpy()
    return SparseColumns(canonical(values), others)


def _widened(matrix: SparseArray, n_columns: int) -> SparseArray:
    ends = np.pad(matrix.indptr, (0, n_columns), mode="edge")
    return canonical((matrix.data, matrix.indices, ends), (matrix.shape[0], len(ends) - 1))
