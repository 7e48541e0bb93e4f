"""A dense table held column by column, for learners that multiply parts of it."""

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import address, advance
from rsm_bench.kernels.tiles import block_of, row_products
from rsm_bench.learners.base import Memo, Training, dense
from rsm_bench.learners.units import typical_row

MOST_PRODUCT_ROWS = 2896  # for a 64 MB matrix of inner products


class Centred:
    """The training rows less `centres`, transposed. Centring spares their products rounding."""

    def __init__(self, X: np.ndarray, centres: np.ndarray) -> None:
        self.centres, self.by_column = centres, transposed(X, centres)
        self.n_columns, self.n_rows = self.by_column.shape
        self.shared = Memo()

    @classmethod
    def of(cls, training: Training, is_centred: bool = True) -> "Centred":
        def make() -> Centred:
            X = dense(training.X)
            return cls(X, typical_row(X) if is_centred else np.zeros(X.shape[1]))

        return training.shared((cls, is_centred), make)

    def is_whole(self, columns: np.ndarray) -> bool:
        """Whether these are all the columns, each once, as in bagging."""
        return len(columns) == self.n_columns and np.bincount(columns).max() == 1

    def row_products(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """As `tiles.row_products`, padded or not. Members with every column share them."""
        if not (self.is_whole(columns) and self.n_rows <= MOST_PRODUCT_ROWS):
            return row_products(self.by_column, columns, rows)
        every = np.arange(self.n_columns), np.arange(self.n_rows)
        whole = self.shared("products", lambda: row_products(self.by_column, *every))
        return whole if len(rows) == self.n_rows else block_of(whole, rows)


def transposed(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    table = np.empty(X.shape[::-1])
    transpose_into(table, np.require(X, np.float64, ["C", "W"]), centres, np.ones(len(centres)))
    return table


@kernel
def transpose_into(
    table: np.ndarray, X: np.ndarray, centres: np.ndarray, scales: np.ndarray
) -> None:
    """Begin each row of `table` with a column of `X`, less its centre and times its scale."""
    n_rows, n_columns = X.shape
    for left in range(0, n_columns, 256):  # in blocks that stay in the cache
        for top in range(0, n_rows, 8):
            source, height = address(X[top]), min(8, n_rows - top)
            for column in range(left, min(left + 256, n_columns)):
                target = advance(address(table), column * table.shape[1] + top)
                for row in range(height):
                    target[row] = (source[row * n_columns + column] - centres[column]) * scales[
                        column
                    ]
