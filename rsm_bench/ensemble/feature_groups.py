"""Attributes that members draw together, and those that every member gets."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rsm_bench.ensemble.by_name import in_column_order
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.base import Members, is_count


@dataclass(frozen=True)
class FeatureGroups:
    """Group g holds `attributes[bounds[g]:bounds[g + 1]]`. Those in `always` are in no group."""

    attributes: np.ndarray
    bounds: np.ndarray
    always: np.ndarray

    @classmethod
    def of(cls, labels: Any, always: Any, columns: pd.Index) -> Self | None:
        """From the estimators' parameters. None if every attribute is drawn by itself."""
        always = _positions(always, columns)
        if labels is None and not len(always):
            return None
        labels = in_column_order(labels, columns, "feature_groups")
        labels = np.arange(len(columns)) if labels is None else np.asarray(labels, object)
        if labels.shape != (len(columns),):
            raise UserError(
                f"feature_groups needs one label for each of the {len(columns):,} features; "
                f"got shape {labels.shape}."
            )
        drawn = np.setdiff1d(np.arange(len(columns)), always)
        if not len(drawn):
            raise UserError("always names every feature, which leaves none to draw. Name fewer.")
        groups = pd.factorize(labels[drawn])[0]
        # An attribute without a label is a group by itself.
        groups = pd.factorize(np.where(groups < 0, -1 - drawn, groups))[0]
        bounds = np.concatenate([[0], np.cumsum(np.bincount(groups))])
        return cls(drawn[np.argsort(groups, kind="stable")], bounds, always)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def firsts(self) -> np.ndarray:
        """One attribute to stand for each group."""
        return self.attributes[self.bounds[:-1]]

    def of_attributes(self, chosen: Members, keeps_repeats: bool = False) -> Members:
        """The members, given by some attributes, as the groups that those are in."""
        group_of = np.full(len(self.attributes) + len(self.always), -1)
        group_of[self.attributes] = np.repeat(np.arange(len(self)), np.diff(self.bounds))
        groups = group_of[chosen.columns]
        bounds = np.concatenate([[0], np.cumsum(groups >= 0)])[chosen.bounds]
        drawn = replace(chosen, columns=groups[groups >= 0], bounds=bounds)
        return drawn if keeps_repeats or not bounds[-1] else drawn.distinct()[0]

    def means(self, by_attribute: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(by_attribute[self.attributes], self.bounds[:-1])
        return sums / np.diff(self.bounds)

    def attributes_of(self, drawn: Members) -> Members:
        """The members, given by their groups, as attributes in the table's order."""
        drawn = drawn.expanded(self.bounds)
        subspaces = [
            np.sort(np.append(self.attributes[drawn.columns_of(index)], self.always))
            for index in range(len(drawn))
        ]
        return replace(Members.of(subspaces), seeds=drawn.seeds)


def _positions(always: Any, columns: pd.Index) -> np.ndarray:
    """A name is looked up first, so a column called 3 is not the fourth."""
    named = [] if always is None else np.atleast_1d(np.asarray(always, object)).tolist()
    if named and all(isinstance(each, bool | np.bool_) for each in named):
        if len(named) != len(columns):
            raise UserError(
                f"As a mask, always needs {len(columns):,} entries; got {len(named):,}."
            )
        return np.flatnonzero(named)
    places, positions = {name: place for place, name in enumerate(columns)}, []
    for each in named:
        if each in places:
            positions.append(places[each])
        elif is_count(each, least=-len(columns)) and each < len(columns):
            positions.append(each % len(columns))
        else:
            raise unknown("feature in always", each, list(columns))
    return np.unique(np.array(positions, np.int64))
