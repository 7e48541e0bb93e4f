"""Columns as a source delivers them, before any is chosen as the label or left out."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from rsm_bench.data.dataset import OfficialSplit, Task
from rsm_bench.data.settings import Column
from rsm_bench.data.sparse_columns import Columns
from rsm_bench.errors import UserError, unknown


@dataclass
class Table:
    names: list[str]
    columns: Columns
    notes: list[str] = field(default_factory=list)
    untyped: bool = False  # text may spell numbers, except in columns of type large_string
    semicolons: bool = False  # hints at a locale in which 1.234 is a thousand and more
    absent_is_zero: bool = False  # sparse: another file of this data may list further columns
    is_users_file: bool = False  # no one has vetted it, so doubtful columns are asked about
    metadata: set[int] = field(default_factory=set)  # columns that are features only on request
    sheet_columns: range = range(0)  # those from a labels file, one of which is the label
    target_doubt: str | None = None  # why the last column cannot be taken for the label
    # What the source itself declares:
    target: str | None = None
    task: Task | None = None
    declares_types: bool = False  # a label that holds classes would not be numeric
    ignored: dict[str, str] = field(default_factory=dict)  # column name -> reason
    train_rows: int | None = None
    has_test_file: bool = False  # the rows after `train_rows` come from one
    groups: str | None = None  # the column of subjects
    official: tuple[OfficialSplit, ...] = ()

    @classmethod
    def from_arrays(cls, X: np.ndarray, y: np.ndarray, names: list[str] | None = None) -> "Table":
        """Numeric attributes, and a label that is a quantity if it is a float."""
        names = names or [f"x{position}" for position in range(X.shape[1])]
        columns = [pa.chunked_array([values]) for values in [*X.T, y]]
        if y.dtype.kind == "f":
            return cls([*names, "y"], columns, task="regression")
        return cls([*names, "class"], columns, task="classification")

    def position(self, column: Column, setting: str) -> int:
        """The column meant by a name, in any letter case, or by a position."""
        wanted = str(column).strip()
        named = [i for i, name in enumerate(self.names) if name == wanted] or [
            i for i, name in enumerate(self.names) if name.casefold() == wanted.casefold()
        ]
        width = len(self.names)
        if isinstance(column, int) and -width <= column < width:
            named = sorted({*named, column % width})
        if len(named) == 1:
            return named[0]
        if named:
            choices = " or ".join(f"{setting}={i - width} for {self.label(i)!r}" for i in named)
            raise UserError(f"{setting}={column} fits several columns. Give {choices}.")
        if isinstance(column, int):
            raise UserError(
                f"{setting}={column} is not among the {width} columns. "
                f"Positions run from 0 to {width - 1}, and -1 is the last."
            )
        if not any(self.names):
            raise UserError(
                f"{setting}={column} is a name, but no header row was found. "
                "Give a position, counted from 0, or set header=true."
            )
        raise unknown(f"{setting} column", column, self.names)

    def label(self, position: int) -> str:
        return self.names[position] or f"column {position}"

    def unique_labels(self) -> list[str]:
        """Column names, with the position added to those that occur more than once."""
        labels = [self.label(position) for position in range(len(self.names))]
        count = Counter(labels)
        return [name if count[name] == 1 else f"{name} ({i})" for i, name in enumerate(labels)]
