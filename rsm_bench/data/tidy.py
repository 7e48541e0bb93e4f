"""From a source's table to a Dataset: choose the label, the attributes and the rows."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rsm_bench.data import columns as kinds
from rsm_bench.data.columns import Values
from rsm_bench.data.dataset import Dataset, OfficialSplit, Protocol, abridged, counted
from rsm_bench.data.files.cells import parse_columns
from rsm_bench.data.labels import class_codes, interpret
from rsm_bench.data.limits import check_shape
from rsm_bench.data.roles import with_roles
from rsm_bench.data.settings import Entry
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError


def tidy(table: Table, entry: Entry, name: str, roles: dict[str, int]) -> Dataset:
    """Everything that is left out or changed on the way is named in the dataset's notes.

    `roles` gives the positions of the columns that decide the split.
    """
    if not table.columns or len(table.columns[0]) == 0:
        raise UserError("There are no rows of data.")
    check_shape(len(table.columns[0]), len(table.columns))
    names = table.unique_labels()
    dropped = _excluded(table, entry)
    aside = {*roles.values(), *(i for i, name in enumerate(table.names) if name == table.groups)}
    target = _target(table, entry, dropped.keys() | aside)
    if target in aside:
        raise UserError(f"{names[target]!r} cannot be the target and decide the split too.")
    used = [i for i in range(len(names)) if i == target or not (i in dropped or i in aside)]
    columns, notes = _typed(table, used, target, entry)
    notes = [*table.notes, *notes]
    labels = columns.pop(target)

    kept = {table.position(column, "keep") for column in entry.keep}
    n_own_rows = table.train_rows if table.has_test_file else None  # a test file numbers anew
    dropped |= _identifiers(
        table, {i: each[:n_own_rows] for i, each in columns.items() if i not in kept}
    )
    suspects = [
        names[i]
        for i in sorted(columns.keys() - dropped.keys() - kept)
        if kinds.resembles_identifier(columns[i], names[i])
    ]
    notes += _drop_notes({names[i]: why for i, why in dropped.items() if i != target})
    if suspects:
        notes.append(f"kept {abridged(suspects)}, which may identify rows (see drop=)")

    rows = _chosen_rows(labels, names[target], entry, notes)
    attributes = {names[i]: each for i, each in columns.items() if i not in dropped}
    if not attributes:
        raise UserError(
            f"No attribute is left beside the target {names[target]!r}. "
            + "".join(f"{note[0].upper()}{note[1:]}. " for note in notes)
            + "Check delimiter=, drop= and keep=."
        )
    declared = table.task if entry.target is None else None
    y, classes, task, label_notes = interpret(labels[rows], names[target], entry, declared)
    positive = None
    if entry.positive is not None and task == "classification" and entry.task != "one_class":
        [positive] = class_codes(classes, [entry.positive])
    return Dataset(
        name,
        X=_attribute_frame(attributes, rows, notes),
        y=y,
        classes=classes,
        task=task,
        target=names[target],
        positive=positive,
        notes=(*notes, *label_notes),
        protocol=with_roles(_protocol(table, entry, rows), table, roles, rows),
    )


def _excluded(table: Table, entry: Entry) -> dict[int, str]:
    excluded = {i: table.ignored[n] for i, n in enumerate(table.names) if n in table.ignored}
    return excluded | {table.position(column, "drop"): "as asked" for column in entry.drop}


def _target(table: Table, entry: Entry, excluded: set[int]) -> int:
    target = table.target if entry.target is None else entry.target
    if target is not None:
        return table.position(target, "target")
    remaining = [i for i in range(len(table.names)) if i not in excluded]
    if not remaining:
        raise UserError("drop= leaves no column. Drop fewer.")
    return remaining[-1]


def _typed(
    table: Table, used: list[int], target: int, entry: Entry
) -> tuple[dict[int, Values], list[str]]:
    nominal = {table.position(column, "nominal") for column in entry.nominal}
    if table.untyped:
        return parse_columns(table, used, target, nominal, entry)
    columns = {}
    for i in used:
        values = kinds.without(kinds.from_arrow(table.columns[i], table.label(i)), entry.missing)
        columns[i] = kinds.as_categories(values) if i in nominal else values
    return columns, []


def _identifiers(table: Table, columns: dict[int, Values]) -> dict[int, str]:
    found = {}
    for i, values in columns.items():
        name = table.names[i]
        index = bool(kinds.SAVED_INDEX.fullmatch(name) and (name or (i == 0 and any(table.names))))
        if reason := kinds.identifies_rows(values, saved_index=index):
            found[i] = reason
    return found


def _drop_notes(dropped: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in dropped.items():
        by_reason[reason].append(repr(name))
    return [f"dropped {abridged(names, 20)} ({reason})" for reason, names in by_reason.items()]


def _chosen_rows(labels: Values, target: str, entry: Entry, notes: list[str]) -> np.ndarray:
    rows = labels.codes >= 0 if isinstance(labels, pd.Categorical) else np.isfinite(labels)
    if not rows.any():
        raise UserError(f"The target {target!r} is empty. Choose another column with target=.")
    if not rows.all():
        notes.append(f"dropped {counted(int((~rows).sum()), 'row')} without a label")
    if entry.first_rows is not None and entry.first_rows < len(rows):
        rows[entry.first_rows :] = False
        notes.append(f"kept the first {entry.first_rows:,} rows")
    if entry.classes:
        classes = kinds.as_categories(labels)
        rows &= np.isin(classes.codes, class_codes(tuple(classes.categories), entry.classes))
        notes.append(f"kept classes {abridged(entry.classes)}")
    if not rows.any():
        raise UserError("No labelled row is left. Raise first_rows or name more classes.")
    return rows


def _attribute_frame(
    columns: dict[str, Values], rows: np.ndarray, notes: list[str]
) -> pd.DataFrame:
    cleaned: dict[str, Values] = {}
    infinite, alike = [], []
    all_rows = rows.all()
    for name, column in columns.items():
        values = column if all_rows else column[rows]
        if isinstance(values, pd.Categorical):
            values = kinds.as_categories(values)
            if values.categories.empty:  # an empty column has no type to go by
                values = np.full(len(values), np.nan)
            elif pair := kinds.look_alikes(values):
                alike.append(f"{pair[0]!r} and {pair[1]!r} in {name!r}")
        elif np.isinf(values).any():
            infinite.append(repr(name))
            values = np.where(np.isinf(values), np.nan, values)
        cleaned[name] = values
    if empty := [repr(name) for name, values in cleaned.items() if pd.isna(values).all()]:
        notes.append(f"no values in {abridged(empty)}")
    if infinite:
        notes.append(f"infinite values in {abridged(infinite)} are treated as missing")
    if alike:
        notes.append(f"{abridged(alike, 3)} are different categories")
    return kinds.to_frame(cleaned)


def _protocol(table: Table, entry: Entry, rows: np.ndarray) -> Protocol:
    """The source's splits, renumbered for the rows that are left."""
    renumbered = np.cumsum(rows) - 1
    official: tuple[OfficialSplit, ...] = tuple(
        (repeat, fold, renumbered[train[rows[train]]], renumbered[test[rows[test]]])
        for repeat, fold, train, test in table.official
    )
    boundary = entry.train_rows or table.train_rows or 0
    train_rows = int(rows[:boundary].sum())
    divides = 0 < train_rows < rows.sum()
    if table.has_test_file and (entry.train_rows or not divides):
        raise UserError("test= needs labelled rows in both files, and takes no train_rows.")
    if entry.train_rows and not divides:
        raise UserError(f"train_rows={boundary} leaves no rows on one side of the split.")
    return Protocol(
        cv=entry.cv,
        official=official,
        train_rows=train_rows if divides else None,
        has_test_file=table.has_test_file,
    )
