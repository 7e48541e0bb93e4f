"""Turn a file that has its features in rows and its samples in columns."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rsm_bench.data.columns import NEARLY_EVERY_ROW
from rsm_bench.data.dataset import abridged
from rsm_bench.data.files.cells import NUMBER_LIKE, are_names, end_to_end, matches, split_evenly
from rsm_bench.data.files.grid import (
    TOTALS,
    Header,
    numbers_and_words,
    rises,
    with_header,
    without_summary_rows,
)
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
    if len(grid.columns) < 2 or len(grid.columns[0]) < 2:
        raise UserError("There are no rows of data.")
    is_bare_matrix = header is not True and bool(matches(grid.columns[0][:1], NUMBER_LIKE)[0])
    grid = without_summary_rows(grid, TOTALS)  # a feature may well be called mean
    columns, notes = list(grid.columns), grid.notes
    if not is_bare_matrix:
        columns, notes = _names_and_samples(grid, missing)
    n_samples, n_features = len(columns), len(columns[0])
    check_shape(n_samples, n_features)
    by_row = np.arange(n_samples * n_features).reshape(n_samples, n_features).T.ravel()
    turned = split_evenly(end_to_end(columns).take(by_row), n_features)
    table = replace(grid, names=[""] * n_features, columns=turned, notes=notes)
    table = with_header(table, not is_bare_matrix, missing)
    if header is not False and not is_bare_matrix and are_names(table.columns[0].to_pylist()):
        table.names[0] = "sample"  # the corner cell is the heading of the features
        table.ignored = {"sample": SAMPLE_NAMES}
    if "" in table.names[1:] and any(table.names):
        table.ignored[""] = "a row without a name"
    _choose_label_row(table, missing)
    return table


def _names_and_samples(grid: Table, missing: list[str]) -> tuple[list[pa.ChunkedArray], list[str]]:
    """The column that names the features, then those of the samples; and the notes."""
    heads = [cells[1:_ROWS_TO_JUDGE_BY] for cells in grid.columns]
    number, word = numbers_and_words(heads, missing)
    # Among columns of numbers, one of text describes the features, as gene symbols do.
    is_text = word.sum(axis=1) > 2 * number.sum(axis=1)
    texts = np.flatnonzero(is_text).tolist() if is_text[1:].mean() < 0.5 else []
    first = heads[0].to_pylist()
    has_words = numbers_and_words([grid.columns[0][1:]], missing)[1].any()
    # Numbers can be names too: codes of genes, or wavelengths in either order.
    if has_words or _are_codes(first) or rises(first) or rises(first[::-1]):
        names, texts = grid.columns[0], [0, *(i for i in texts if i)]
    elif texts:
        names = grid.columns[texts[0]]
    else:
        names = pa.chunked_array([["", *(f"x{row}" for row in range(len(grid.columns[0]) - 1))]])
    samples = [cells for i, cells in enumerate(grid.columns) if i not in texts]
    notes = list(grid.notes)
    if dropped := [repr(grid.columns[i][0].as_py()) for i in texts[1:]]:
        notes.append(f"dropped {abridged(dropped)} (text about the features, not a sample)")
    return [names, *samples], notes


def _are_codes(cells: list[str]) -> bool:
    distinct = list(set(cells))
    return len(distinct) > NEARLY_EVERY_ROW * len(cells) and are_names(distinct)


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
