"""Turn a file that has its features in rows and its samples in columns."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rsm_bench.data.dataset import abridged
from rsm_bench.data.files.cells import NUMBER_LIKE, are_names, end_to_end, matches, split_evenly
from rsm_bench.data.files.grid import Header, numbers_and_words, with_header
from rsm_bench.data.limits import check_shape
from rsm_bench.data.table import Table
from rsm_bench.data.target import LABEL_NAMES
from rsm_bench.errors import UserError

SAMPLE_NAMES = "it names the samples"
_ROWS_TO_JUDGE_BY = 500


def as_grid(table: Table) -> Table:
    """A typed table as text, with its header as a row and the features' names first."""
    names, columns = list(table.names), list(table.columns)
    if index := [names.index(name) for name in table.ignored if name in names]:
        columns.insert(0, columns.pop(index[0]))
        names.insert(0, names.pop(index[0]))
    elif pa.types.is_floating(columns[0].type):
        columns.insert(0, pa.chunked_array([[f"x{row}" for row in range(len(columns[0]))]]))
        names.insert(0, "")
    cells = [_with_name_on_top(name, column) for name, column in zip(names, columns, strict=True)]
    return Table([""] * len(cells), cells, table.notes, untyped=True)


def _with_name_on_top(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())  # a float32's shortest spelling is another number
    try:
        return pa.chunked_array([pa.array([name]), *column.cast(pa.string()).fill_null("").chunks])
    except pa.ArrowException:
        raise UserError(f"Column {name!r} holds {column.type}, not numbers. Remove it.") from None


def transposed(grid: Table, header: Header, missing: list[str]) -> Table:
    """The first column names the features, and the first row may name the samples."""
    is_bare_matrix = header is not True and bool(matches(grid.columns[0][:1], NUMBER_LIKE)[0])
    columns, notes = _without_annotations(grid, missing)
    n_samples, n_features = len(columns), len(columns[0])
    check_shape(n_samples, n_features)
    by_row = np.arange(n_samples * n_features).reshape(n_samples, n_features).T.ravel()
    turned = split_evenly(end_to_end(columns).take(by_row), n_features)
    table = replace(grid, names=[""] * n_features, columns=turned, notes=notes)
    table = with_header(table, not is_bare_matrix, missing)
    if header is not False and not is_bare_matrix and are_names(table.columns[0].to_pylist()):
        table.names[0] = "sample"  # the corner cell is the heading of the features
        table.ignored = {"sample": SAMPLE_NAMES}
    _choose_label_row(table, missing)
    return table


def _without_annotations(
    grid: Table, missing: list[str]
) -> tuple[list[pa.ChunkedArray], list[str]]:
    """Among columns of numbers, one of text describes the features, as gene symbols do."""
    first, *others = grid.columns
    number, word = numbers_and_words([cells[1:_ROWS_TO_JUDGE_BY] for cells in others], missing)
    is_text = word.sum(axis=1) > 2 * number.sum(axis=1)
    if not is_text.any() or is_text.mean() >= 0.5:
        return grid.columns, grid.notes
    dropped = [repr(others[i][0].as_py()) for i in np.flatnonzero(is_text)]
    note = f"dropped {abridged(dropped)} (text about the features, not a sample)"
    return [first, *(others[i] for i in np.flatnonzero(~is_text))], [*grid.notes, note]


def _choose_label_row(table: Table, missing: list[str]) -> None:
    """The last row is most likely a feature, so a label must stand out by its name or its text."""
    choices = [name for name in table.names if name.casefold() in LABEL_NAMES]
    if not choices:
        number, word = numbers_and_words([cells[:5] for cells in table.columns], missing)
        texts = [table.names[i] for i in np.flatnonzero(word.sum(axis=1) > number.sum(axis=1))]
        choices = [name for name in texts if name not in table.ignored]
    if len(choices) == 1:
        table.target = choices[0]
    else:
        table.target_doubt = "No one row is evidently the label, and there is no labels=FILE."
