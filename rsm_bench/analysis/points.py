"""Put every metric on one scale, points, on which higher is better and datasets can be pooled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rsm_bench.metrics import Metric

_FLOOR = 1e-6


@dataclass(frozen=True)
class Scale:
    """A column of scores. A point is 0.01 of it or, if it has a unit, of its natural logarithm."""

    name: str
    title: str
    lower_is_better: bool = False
    logarithmic: bool = False

    @classmethod
    def of(cls, metric: Metric) -> Self:
        return cls(metric.name, metric.title, not metric.higher_is_better, metric.has_unit)

    @property
    def unit(self) -> str:
        return "log points" if self.logarithmic else "points"

    @property
    def pooled_title(self) -> str:
        return f"{'geometric mean' if self.logarithmic else 'mean'} {self.title}"

    @property
    def legend(self) -> str:
        """One sentence that tells a reader what the numbers mean."""
        direction = f"A positive gain is a {'lower' if self.lower_is_better else 'higher'}"
        if self.logarithmic:
            return f"{direction} {self.title}. A log point is 0.01 of a log ratio: about 1%."
        return f"{direction} {self.title}. A point is 0.01 of {self.title}."

    @property
    def _factor(self) -> int:
        return -100 if self.lower_is_better else 100

    def to_points(self, values: pd.Series, datasets: pd.Series) -> pd.Series:
        if not self.logarithmic:
            return self._factor * values
        # A perfect fit has no logarithm, so errors stop at a millionth of the dataset's median.
        typical = values.where(values > 0).groupby(datasets).transform("median").fillna(1)
        return self._factor * np.log(values.clip(lower=_FLOOR * typical))

    def from_points(self, points: Any) -> Any:
        return np.exp(points / self._factor) if self.logarithmic else points / self._factor
