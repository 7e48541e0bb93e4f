"""Columns that decide the split and never become features: groups, ready-made folds and times."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from rsm_bench.data.columns import Values, as_categories, from_arrow
from rsm_bench.data.dataset import Protocol
from rsm_bench.data.settings import CrossValidation
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

ROLES = ("groups", "column", "order")
_PARTS = {"train": -1, "training": -1, "-1": -1}  # as in scikit-learn, -1 is never tested
_DAY_AND_MONTH = ("%d{0}%m{0}%Y{1}", "%m{0}%d{0}%Y{1}")


def role_columns(table: Table, cv: CrossValidation, is_required: bool) -> dict[str, int]:
    """The position of each role's column. Unless `is_required`, the table may lack it."""
    positions = {}
    for role in ROLES:
        column = getattr(cv, role)
        if column is None or column is False or table.official:
            continue
        if is_required or column in table.names:
            positions[role] = table.position(column, f"cv.{role}")
    if table.groups and cv.groups is not False:
        positions.setdefault("groups", table.names.index(table.groups))
    return positions


def with_roles(
    protocol: Protocol, table: Table, positions: dict[str, int], rows: np.ndarray
) -> Protocol:
    """The protocol with the values that the chosen `rows` have in those columns."""
    readers = {"groups": _groups, "column": _folds, "order": _times}
    found = {}
    for role, position in positions.items():
        name = table.label(position)
        values = from_arrow(table.columns[position], name)[rows]
        if (is_missing := pd.isna(values)).any():
            raise UserError(
                f"cv.{role} names {name!r}, which is empty in data row "
                f"{np.flatnonzero(rows)[is_missing.argmax()] + 1}. Fill it in, or remove the row."
            )
        found[role] = readers[role](values, name)
    names = {role: table.label(position) for role, position in positions.items()}
    return replace(
        protocol,
        groups=found.get("groups"),
        folds=found.get("column"),
        times=found.get("order"),
        role_names=names,
    )


def _groups(values: Values, name: str) -> np.ndarray:
    categories = as_categories(values)
    # "S01" and "s01" are one subject more often than two, and joining them cannot leak.
    return pd.factorize(categories.categories.str.casefold())[0][categories.codes]


def _folds(values: Values, name: str) -> np.ndarray:
    categories = as_categories(values)
    names = [str(level).casefold() for level in categories.categories]
    tested = list(dict.fromkeys(level for level in names if level not in _PARTS))
    if not tested or len(set(names)) < 2:
        raise UserError(
            f"cv.column names {name!r}, which holds only {', '.join(names)}. It needs two or more "
            "folds, or train and test."
        )
    numbers = _PARTS | {level: number for number, level in enumerate(tested)}
    return np.array([numbers[level] for level in names])[categories.codes]


def _times(values: Values, name: str) -> np.ndarray:
    """Each row's place among the distinct times."""
    if isinstance(values, np.ndarray):
        return np.unique(values, return_inverse=True)[1]
    categories = as_categories(values)
    readings = {tuple(ranks) for ranks in _orders_of(categories.categories)}
    if len(readings) != 1:
        doubt = "could have the day or the month first" if readings else "is no number or date"
        raise UserError(
            f"cv.order names {name!r}, where {categories.categories[-1]!r} or another value "
            f"{doubt}. Write numbers, or dates as 2024-01-31."
        )
    return np.array(readings.pop())[categories.codes]


def _orders_of(texts: pd.Index) -> list[np.ndarray]:
    """The ranks of the texts under each way in which all of them can be read."""
    with suppress(ValueError):
        return [np.unique(pd.to_numeric(texts), return_inverse=True)[1]]
    formats = [
        form.format(mark, clock)
        for form in _DAY_AND_MONTH
        for mark in "/.-"
        for clock in ("", " %H:%M", " %H:%M:%S")
    ]
    orders = []
    for form in ["ISO8601", *formats]:
        with suppress(ValueError):
            orders.append(pd.factorize(pd.to_datetime(texts, format=form, utc=True), sort=True)[0])
    return orders
