"""A dataset as workers need it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rsm_bench.data import Dataset
from rsm_bench.learners.levels import Levels
from rsm_bench.metrics import Task


@dataclass(frozen=True)
class Table:
    digest: str  # of the values and of all names
    values: np.ndarray  # with numbered levels, and NaN for whatever is missing
    names: list[str]
    levels: Levels
    y: np.ndarray
    task: Task
    classes: np.ndarray | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        levels = Levels.of(dataset.X)
        values = np.ascontiguousarray(levels.to_matrix(dataset.X))
        names = list(dataset.X.columns)
        return cls(
            dataset.named_digest, values, names, levels, dataset.y, dataset.task, dataset.labels
        )

    @property
    def nominal(self) -> np.ndarray:
        return self.levels.nominal(self.values.shape[1])

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Rows of this table with their names and categories back."""
        frame = pd.DataFrame(values, columns=self.names)
        for place, levels in self.levels.by_column.items():
            codes = np.nan_to_num(values[:, place], nan=-1).astype(np.int64)
            frame.isetitem(place, pd.Categorical.from_codes(codes, levels))
        return frame
