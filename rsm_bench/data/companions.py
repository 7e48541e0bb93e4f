"""Further files that belong to one dataset: its test rows, its labels and its feature groups."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from rsm_bench.data.dataset import abridged
from rsm_bench.data.locate import file_checksum
from rsm_bench.data.settings import Entry
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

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
        test = replace(test, columns=[test.columns[test.position(n, "test")] for n in train.names])
    if len(test.columns) != len(train.columns):
        raise UserError(
            f"The test file has {len(test.columns):,} columns, not {len(train.columns):,}. "
            "Give both the same columns, the label included."
        )
    untyped, columns = train.untyped or test.untyped, []
    for first, second in zip(train.columns, test.columns, strict=True):
        if first.type != second.type:
            is_numeric = all(_holds_numbers(part) for part in (first, second)) and not untyped
            kind = pa.float64() if is_numeric else pa.string()
            first, second = first.cast(kind, safe=False), second.cast(kind, safe=False)
        column = pa.chunked_array([*first.chunks, *second.chunks], first.type)
        columns.append(column.fill_null("") if untyped and column.type == pa.string() else column)
    notes = [
        *train.notes,
        *(f"test file: {note}" for note in test.notes if note not in train.notes),
    ]
    n_train = len(train.columns[0])
    return replace(
        train, columns=columns, notes=notes, untyped=untyped, train_rows=n_train, has_test_file=True
    )


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def _sparse_names(train: Table, test: Table) -> list[str]:
    """The numbered columns of both in their order, between the metadata and the label."""
    metadata, label = train.names[: len(train.metadata)], train.names[-1]
    numbered = {name for each in (train, test) for name in each.names[len(each.metadata) : -1]}
    return [*metadata, *sorted(numbered, key=lambda name: (len(name), name)), label]


def _padded(table: Table, names: list[str]) -> Table:
    zeros = pa.chunked_array([pa.repeat(0.0, len(table.columns[0]))])
    by_name = dict(zip(table.names, table.columns, strict=True))
    return replace(table, names=names, columns=[by_name.get(name, zeros) for name in names])
