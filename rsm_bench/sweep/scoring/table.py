"""A dataset as workers need it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rsm_bench.data import Dataset
from rsm_bench.ensemble.feature_groups import FeatureGroups
from rsm_bench.learners.levels import Levels
from rsm_bench.metrics import Task


@dataclass(frozen=True)
class Attributes:
    """What is known of a table's attributes, apart from their values."""

    names: list[str]
    levels: Levels
    feature_groups: np.ndarray | None = None  # a number for each
    always: tuple[int, ...] = ()  # those that every member sees

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        levels = Levels.of(dataset.X)
        return cls(list(dataset.X.columns), levels, dataset.feature_groups, dataset.always)

    @property
    def nominal(self) -> np.ndarray:
        return self.levels.nominal(len(self.names))

    def grouped(self) -> FeatureGroups | None:
        return FeatureGroups.of(self.feature_groups, self.always, pd.RangeIndex(len(self.names)))

    def take(self, places: np.ndarray) -> Self:
        new_place = {old: new for new, old in enumerate(places.tolist())}
        levels = self.levels.by_column
        return type(self)(
            [self.names[place] for place in new_place],
            Levels({new: levels[old] for old, new in new_place.items() if old in levels}),
            None if self.feature_groups is None else self.feature_groups[places],
            tuple(new_place[place] for place in self.always if place in new_place),
        )

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Rows with their names and categories back."""
        frame = pd.DataFrame(values, columns=self.names)
        for place, levels in self.levels.by_column.items():
            codes = np.nan_to_num(values[:, place], nan=-1).astype(np.int64)
            frame.isetitem(place, pd.Categorical.from_codes(codes, levels))
        return frame


@dataclass(frozen=True)
class Table:
    digest: str  # of the values and of all names
    values: np.ndarray  # with numbered levels, and NaN for whatever is missing
    attributes: Attributes
    y: np.ndarray
    task: Task
    classes: np.ndarray | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        attributes = Attributes.of(dataset)
        values = np.ascontiguousarray(attributes.levels.to_matrix(dataset.X))
        return cls(
            dataset.named_digest, values, attributes, dataset.y, dataset.task, dataset.labels
        )
