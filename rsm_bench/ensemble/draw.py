"""Which attributes and rows each member sees.

Member i depends only on the seed, on i and on the members before it, so the first L members of a
large ensemble are the ensemble of size L.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rsm_bench.ensemble.counts import counts_of
from rsm_bench.ensemble.randomness import ROW_COUNT, row_counts, sizes_of
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Members


@dataclass(frozen=True)
class RowDraw:
    """Draws each member's rows when they are needed, as all of them would fill the memory."""

    sizes: tuple[int, ...] | list[int]
    n_rows: int
    bootstrap: bool
    seed: int

    @classmethod
    def of(cls, max_samples: Any, n_rows: int, bootstrap: bool, seed: int) -> Self:
        sizes = counts_of(max_samples, n_rows, "max_samples")
        if not bootstrap and max(sizes) > n_rows:
            raise UserError(
                f"Members cannot draw {max(sizes)} of {n_rows} rows without replacement. "
                "Lower max_samples or set bootstrap=True."
            )
        return cls(sizes, n_rows, bool(bootstrap), seed)

    @property
    def leaves_rows_out(self) -> bool:
        return self.bootstrap or min(self.sizes) < self.n_rows

    def counts(self, members: np.ndarray) -> np.ndarray:
        """How often each of these members drew each row."""
        sizes = sizes_of(self.sizes, self.seed, ROW_COUNT, members)
        return row_counts(self.seed, members, sizes, self.n_rows, self.bootstrap)

    def scaled_to(self, n_rows: int) -> Self:
        """The same shares of another number of rows, such as an inner fold's."""
        sizes = type(self.sizes)(max(1, size * n_rows // self.n_rows) for size in self.sizes)
        return replace(self, sizes=sizes, n_rows=n_rows)


@dataclass(frozen=True)
class Draw:
    """The attributes and rows of some members."""

    numbers: np.ndarray  # of the members; they decide the rows
    subspaces: Members  # with attributes in the place of columns
    drawn: Members  # the same or, if attributes are grouped, the groups
    rows: RowDraw

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def samples_rows(self) -> bool:
        return self.rows.leaves_rows_out

    def take(self, places: np.ndarray) -> Self:
        subspaces, drawn = self.subspaces.take(places), self.drawn.take(places)
        return replace(self, numbers=self.numbers[places], subspaces=subspaces, drawn=drawn)

    def row_counts(self, members: slice) -> np.ndarray:
        return self.rows.counts(self.numbers[members])

    def members(self, start: int, stop: int, bounds: np.ndarray) -> Members:
        """Those members as a learner takes them. `bounds` maps attributes to columns."""
        ends = self.subspaces.bounds[start : stop + 1]
        attributes, seeds = self.subspaces.columns[ends[0] : ends[-1]], self.subspaces.seeds
        counts = self.row_counts(slice(start, stop)) if self.samples_rows else None
        return Members(attributes, ends - ends[0], seeds[start:stop], counts).expanded(bounds)
