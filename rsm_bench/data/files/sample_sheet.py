"""Join a second file, which has each sample's label and other facts, to a table of features."""

from collections import Counter
from dataclasses import replace
from itertools import product
from unicodedata import normalize

import pyarrow as pa

from rsm_bench.data.columns import SAVED_INDEX
from rsm_bench.data.dataset import abridged, counted
from rsm_bench.data.files.cells import NUMBER_LIKE, are_names, matches
from rsm_bench.data.files.grid import with_header
from rsm_bench.data.files.identifiers import is_called_an_id
from rsm_bench.data.files.transposing import SAMPLE_NAMES
from rsm_bench.data.settings import Reading
from rsm_bench.data.sparse_columns import Columns, extended, rows_of, with_written, written
from rsm_bench.data.table import Table
from rsm_bench.data.target import LABEL_NAMES
from rsm_bench.errors import UserError

_MOST_NAMED = 50


def joined(table: Table, sheet: Table, options: Reading) -> Table:
    """`table` with the sheet's columns as metadata, for the samples that both have."""
    for each, place in (table, "data"), (sheet, "labels"):
        if not each.columns or len(each.columns[0]) <= 1:
            raise UserError(f"The {place} file has too few rows. Check that it is complete.")
    if keys := _keys(table, sheet):
        table, sheet = _matched_by_name(table, sheet, *keys, has_test_file=bool(options.test))
    elif options.test:
        raise _no_common_names(table, sheet)
    else:
        sheet = _matched_by_order(table, sheet)
    width = len(table.columns)
    # A label that the first file has of its own must not turn into a feature.
    own_labels = {
        i
        for i, name in enumerate(table.names)
        if name.casefold() in LABEL_NAMES or name == table.target
    }
    sheet_columns = range(width, width + len(sheet.columns))
    return replace(
        table,
        names=[*table.names, *sheet.names],
        columns=extended(_marked_as_typed(table), list(_marked_as_typed(sheet))),
        notes=[*table.notes, *(f"labels file: {note}" for note in sheet.notes)],
        untyped=table.untyped or sheet.untyped,
        declares_types=False,
        target=None,
        target_doubt=None,
        ignored=sheet.ignored | table.ignored,
        metadata={*table.metadata, *own_labels, *sheet_columns},
        sheet_columns=sheet_columns,
    )


def _marked_as_typed(table: Table) -> Columns:
    """Text from a typed file must not be read as numbers once it stands in an untyped table."""
    if table.untyped:
        return table.columns
    marked = {
        i: column.cast(pa.large_string()) if column.type == pa.string() else column
        for i, column in written(table.columns).items()
    }
    return with_written(table.columns, marked)


def _texts(column: pa.ChunkedArray) -> list[str]:
    cells = ("" if cell is None else cell for cell in column.to_pylist())
    texts = (f"{cell:.17g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return [normalize("NFC", text.strip()) for text in texts]


def _key_choices(table: Table) -> dict[int, list[str]]:
    """The columns that may name samples: the first, an index, an id, or one that holds text."""
    last_cells = {i: str(column[-1].as_py()) for i, column in written(table.columns).items()}
    last_row = pa.array([last_cells.get(i, "0") for i in range(len(table.columns))])
    is_word = matches(last_row, r"\pL") & ~matches(last_row, rf"{NUMBER_LIKE}|(?i)^(nan?|none)$")
    return {
        i: _texts(table.columns[i])
        for i, name in enumerate(_headings(table))
        if i == 0 or is_word[i] or name in table.ignored or is_called_an_id(name)
    }


def _headings(table: Table) -> list[str]:
    """The columns' names, or the first row of a grid."""
    is_grid = table.untyped and not any(table.names)
    return [str(column[0]) for column in table.columns] if is_grid else table.names


def _keys(table: Table, sheet: Table) -> tuple[int, int] | None:
    """The positions of the two columns that have the samples' names in common."""
    if len(sheet.columns) < 2:
        return None
    in_data, listed = _key_choices(table), _key_choices(sheet)
    own_headings, listed_headings = _headings(table), _headings(sheet)
    n_fewest = min(len(table.columns[0]), len(sheet.columns[0]) - sheet.untyped)
    have_names = all(any(map(_are_words_for_rows, each.values())) for each in (in_data, listed))
    ranks = {}
    for i, j in product(in_data, listed):
        shared = _folded(in_data[i]) & _folded(listed[j])
        # Any two files may number their rows, so text counts for more, and so does a heading.
        is_text = not all(name.isdigit() for name in shared)
        n_headed = sum(not SAVED_INDEX.fullmatch(h) for h in (own_headings[i], listed_headings[j]))
        if len(shared) > max(n_fewest / 2, 1) and (is_text or n_headed or not have_names):
            ranks[i, j] = (is_text, n_headed, len(shared))
    best = [pair for pair, rank in ranks.items() if rank == max(ranks.values())]
    if len({tuple(_rows_in(listed[j], in_data[i])) for i, j in best}) > 1:
        pairs = [f"{table.label(i)!r} with {listed_headings[j]!r}" for i, j in best[:3]]
        raise UserError(
            "Several columns could match the samples to the labels file, and they disagree: "
            f"{' or '.join(pairs)}. Keep one column of names in each file."
        )
    return best[0] if best else None


def _seldom_recur(cells: list[str]) -> bool:
    distinct = list(set(cells))
    return len(distinct) > len(cells) / 2 and are_names(distinct)


def _are_words_for_rows(cells: list[str]) -> bool:
    return _seldom_recur(cells) and not cells[-1].isdigit()


def _folded(names: list[str]) -> set[str]:
    return {name.casefold() for name in names if name}


def _rows_in(listed: list[str], samples: list[str]) -> list[int | None]:
    rows = {name.casefold(): row for row, name in enumerate(listed) if name}
    return [rows.get(name.casefold()) for name in samples]


def _matched_by_name(
    table: Table, sheet: Table, key: int, sheet_key: int, *, has_test_file: bool
) -> tuple[Table, Table]:
    samples = _texts(table.columns[key])
    if sheet.untyped:
        [first] = _texts(sheet.columns[sheet_key][:1])
        sheet = with_header(sheet, first.casefold() not in _folded(samples), [])
    listed = _texts(sheet.columns[sheet_key])
    for names, place in (samples, "data"), (listed, "labels"):
        counts = Counter(name.casefold() for name in names if name)
        if twice := sorted({repr(name) for name in names if counts[name.casefold()] > 1}):
            raise UserError(
                f"The {place} file has several samples named {abridged(twice)}. "
                "Give each sample a name of its own."
            )
    sheet_rows = _rows_in(listed, samples)
    rows = [row for row, sheet_row in enumerate(sheet_rows) if sheet_row is not None]
    names = list(table.names)
    names[key] = names[key] or sheet.names[sheet_key] or "sample"
    notes = [*table.notes, *_left_out(samples, listed, "the labels file")]
    if not has_test_file:  # else the sheet lists the other file's samples too
        notes += _left_out(listed, samples, "the data file")
    table = replace(
        table,
        names=names,
        columns=table.columns if len(rows) == len(samples) else rows_of(table.columns, rows),
        notes=notes,
        ignored=table.ignored | {names[key]: SAMPLE_NAMES},
    )
    others = [i for i in range(len(sheet.names)) if i != sheet_key]
    columns = rows_of([sheet.columns[i] for i in others], [sheet_rows[row] for row in rows])
    return table, replace(sheet, names=[sheet.names[i] for i in others], columns=columns)


def _left_out(names: list[str], others: list[str], place: str) -> list[str]:
    known = _folded(others)
    alone = [
        name or f"unnamed row {row + 1}"
        for row, name in enumerate(names)
        if name.casefold() not in known
    ]
    if not alone:
        return []
    return [
        f"left out {counted(len(alone), 'sample')} not in {place}: {abridged(alone, _MOST_NAMED)}"
    ]


def _matched_by_order(table: Table, sheet: Table) -> Table:
    """Labels without names can only be in the order of the samples."""
    named = sheet
    if sheet.untyped:
        first, *below = sheet.columns[0].to_pylist()
        is_label = first in below or matches(sheet.columns[0][:1], NUMBER_LIKE)[0]
        named = with_header(sheet, len(sheet.columns) > 1 or not is_label, [])
    n_labels, n_samples = len(named.columns[0]), len(table.columns[0])
    if (
        n_labels
        and len(named.columns) > 1
        and any(map(_seldom_recur, _key_choices(named).values()))
    ):
        raise _no_common_names(table, named)
    if n_labels != n_samples:
        raise UserError(
            f"The labels file has {counted(n_labels, 'row')} for {counted(n_samples, 'sample')}, "
            "and no names that match. Name the samples in both files, or check transpose=."
        )
    return replace(named, notes=[*named.notes, "no sample names, so matched by order"])


def _no_common_names(table: Table, sheet: Table) -> UserError:
    in_data, listed = (abridged(_texts(each.columns[0][:4]), 3) for each in (table, sheet))
    return UserError(
        f"Few samples, or none, have the same name in the data file ({in_data}) and in the "
        "labels file "
        f"({listed}). Spell the names alike, or set transpose=true if the samples are in columns. "
        "Labels without any names are matched by order."
    )
