"""Further files that belong to one dataset: its test rows, its labels and its feature groups."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rsm_bench.data.dataset import abridged
from rsm_bench.data.limits import check_filling
from rsm_bench.data.locate import file_checksum
from rsm_bench.data.settings import Entry
from rsm_bench.data.sparse_columns import Columns, SparseColumns, as_sparse, padded, picked
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError
from rsm_bench.sparsity import with_columns

KEYS = ("test", "labels", "feature_groups")


def find_companions(entry: Entry, main: Path | None, folders: list[Path]) -> dict[str, Path]:
    """A path is tried in the working folder, beside the main file, and in `data_dir`."""
    places = [Path(), *([main.parent] if main else []), *folders]
    names = {key: name for key in KEYS if isinstance(name := getattr(entry, key), str)}
    return {key: _found(key, name, places) for key, name in names.items()}


def _found(key: str, name: str, places: Iterable[Path]) -> Path:
    found = [path for place in places if (path := place / Path(name).expanduser()).exists()]
    if not found:
        raise UserError(f"{key}={name} was not found. Check the path, or give data_dir=FOLDER.")
    is_bare = Path(name).name == name
    if is_bare and len({file_checksum(path) for path in found if path.is_file()}) > 1:
        raise UserError(
            f"{key}={name} could be {' or '.join(map(str, found))}. Give its folder too."
        )
    return found[0].absolute()


def portable_name(companion: Path, main: Path | None) -> str:
    """The file's name; or the way there from the main file, if the two are namesakes."""
    if main and companion.name == main.name:
        return Path(os.path.relpath(companion, main.parent)).as_posix()
    return companion.name


def with_test_rows(train: Table, test: Table) -> Table:
    """One table of both, so that their columns get the same types and levels."""
    # A sparse file ends at its last column that is not all zero.
    if train.absent_is_zero and test.absent_is_zero:
        names = _sparse_names(train, test)
        train, test = _padded(train, names), _padded(test, names)
    if any(train.names) and any(test.names) and train.names != test.names:
        if strangers := sorted(set(train.names) ^ set(test.names)):
            raise UserError(
                f"Only one of the file and its test file has {abridged(strangers)}. "
                "Give both the same columns, the label included."
            )
        test = replace(test, columns=picked(test.columns, _positions(test, train.names)))
    if len(test.columns) != len(train.columns):
        raise UserError(
            f"The test file has {len(test.columns):,} columns, not {len(train.columns):,}. "
            "Give both the same columns, the label included."
        )
    untyped = train.untyped or test.untyped
    columns = _stacked(train.columns, test.columns, untyped)
    notes = [
        *train.notes,
        *(f"test file: {note}" for note in test.notes if note not in train.notes),
    ]
    n_train = len(train.columns[0])
    return replace(
        train, columns=columns, notes=notes, untyped=untyped, train_rows=n_train, has_test_file=True
    )


def _positions(table: Table, names: list[str]) -> list[int]:
    by_name = {name: position for position, name in enumerate(table.names)}
    if len(by_name) < len(table.names):
        return [table.position(name, "test") for name in names]  # it says which is ambiguous
    return [by_name[name] for name in names]


def _stacked(train: Columns, test: Columns, untyped: bool) -> Columns:
    if isinstance(train, list) and isinstance(test, list):
        return [_end_to_end(*pair, untyped) for pair in zip(train, test, strict=True)]
    from scipy import sparse

    train, test = as_sparse(train), as_sparse(test)
    matrix = sparse.vstack([train.matrix, test.matrix], format="csc")
    places = sorted(train.written.keys() | test.written.keys())
    n_rows, remedy = matrix.shape[0], "Save both files in one sparse format."
    check_filling(n_rows, len(places), "The dense file", remedy)
    matrix = with_columns(matrix, np.array(places, int), sparse.csc_array((n_rows, len(places))))
    return SparseColumns(matrix, {i: _end_to_end(train[i], test[i], untyped) for i in places})


def _end_to_end(first: pa.ChunkedArray, second: pa.ChunkedArray, untyped: bool) -> pa.ChunkedArray:
    if first.type != second.type:
        is_numeric = all(_holds_numbers(part) for part in (first, second)) and not untyped
        kind = pa.float64() if is_numeric else pa.string()
        first, second = first.cast(kind, safe=False), second.cast(kind, safe=False)
    column = pa.chunked_array([*first.chunks, *second.chunks], first.type)
    return column.fill_null("") if untyped and column.type == pa.string() else column


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def _sparse_names(train: Table, test: Table) -> list[str]:
    """The numbered columns of both in their order, between the metadata and the label."""
    metadata, label = train.names[: len(train.metadata)], train.names[-1]
    numbered = {name for each in (train, test) for name in each.names[len(each.metadata) : -1]}
    return [*metadata, *sorted(numbered, key=lambda name: (len(name), name)), label]


def _padded(table: Table, names: list[str]) -> Table:
    by_name = {name: position for position, name in enumerate(table.names)}
    positions = [by_name.get(name, len(table.names)) for name in names]
    return replace(table, names=names, columns=picked(padded(as_sparse(table.columns)), positions))
