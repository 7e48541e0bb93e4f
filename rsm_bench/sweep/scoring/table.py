"""A dataset as workers need it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rsm_bench.data import Dataset
from rsm_bench.data.sparse_frame import SparseFrame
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
        levels = Levels({}) if isinstance(dataset.X, SparseFrame) else Levels.of(dataset.X)
        return cls(list(dataset.X.columns), levels, dataset.feature_groups, dataset.always)

    @property
    def nominal(self) -> np.ndarray:
        return self.levels.nominal(len(self.names))

    def grouped(self, labels: Any = None, always: Any = None) -> FeatureGroups | None:
        """With a method's own `labels` and `always`, where it has them."""
        labels = self.feature_groups if labels is None else labels
        if labels is None and not (always or self.always):
            return None
        return FeatureGroups.of(
            labels, self.always if always is None else always, pd.Index(self.names)
        )

    def n_drawable(self, labels: Any = None, always: Any = None) -> int:
        groups = self.grouped(labels, always)
        return len(groups) if groups else len(self.names)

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
class NumericTable:
    digest: str  # of the values and of all names
    values: Any  # dense or sparse, with numbered levels, and NaN for whatever is missing
    attributes: Attributes
    y: np.ndarray
    task: Task
    classes: np.ndarray | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        attributes = Attributes.of(dataset)
        if isinstance(dataset.X, SparseFrame):
            values = dataset.X.matrix
        else:
            values = np.ascontiguousarray(attributes.levels.to_matrix(dataset.X))
        return cls(
            dataset.named_digest, values, attributes, dataset.y, dataset.task, dataset.labels
        )
