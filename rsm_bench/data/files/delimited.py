"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rsm_bench.data.dataset import counted
from rsm_bench.data.files.grid import HEAD_ROWS, table_from_grid, title_notes, title_rows
from rsm_bench.data.limits import check_shape
from rsm_bench.data.settings import Reading
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
HEAD_CHARACTERS = 4_000_000
DIALECT_CHARACTERS = 20_000
FOOTER_CHARACTERS = 500


def parse_delimited(text: str, options: Reading) -> Table:
    if "\0" in text[:HEAD_CHARACTERS]:
        raise UserError("The file is not plain text. Save it as UTF-8, or set encoding=utf-16.")
    text = text.split("\n", options.skip_rows)[-1]
    if not text or text.isspace():
        raise UserError("The file is empty.")
    delimiter, quote = _dialect(text, options)
    if delimiter == " ":  # columns aligned by runs of spaces
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", text)

    reader = csv.reader(
        io.StringIO(text[:HEAD_CHARACTERS]), delimiter=delimiter, quotechar=quote, strict=False
    )
    try:
        numbered = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    except csv.Error as error:
        raise UserError(f"A quotation mark is never closed ({error}). Correct it.") from error
    head = [row for row, _ in numbered]
    title = title_rows(head)
    first_line = numbered[title - 1][1] if title else 0
    notes = title_notes(head[:title])
    widths = Counter(len(row) for row in head[title:] if len(row) > 1)
    if not widths:
        raise UserError("Only one column was found. Name the separator with delimiter=.")
    width = widths.most_common(1)[0][0]
    check_shape(text.count("\n") - first_line - 1, width)

    body = text.split("\n", first_line)[-1]
    columns, skipped = _read_cells(body, delimiter, quote, width, first_line + options.skip_rows)
    if skipped:
        notes.append(f"skipped {counted(skipped, 'line')} of comments")
    return replace(table_from_grid(columns, options, notes), semicolons=delimiter == ";")


def _dialect(text: str, options: Reading) -> tuple[str, str]:
    """The delimiter and the quotation mark."""
    from clevercsv import Detector

    if options.delimiter != "auto":
        return DELIMITERS[options.delimiter], '"'
    lines = [line for line in text[:HEAD_CHARACTERS].split("\n", HEAD_ROWS)[:HEAD_ROWS] if line]
    count = max(3, DIALECT_CHARACTERS // max(map(len, lines), default=1))
    sample = "\n".join(lines[-count:])
    dialect = Detector().detect(sample, delimiters=list(DELIMITERS.values()))
    if not (dialect and dialect.delimiter):
        return ",", '"'
    return dialect.delimiter, "'" if dialect.quotechar == "'" else '"'


def _read_cells(
    text: str, delimiter: str, quote: str, width: int, lines_above: int
) -> tuple[list[pa.ChunkedArray], int]:
    """Every cell as text, and the number of comment lines. Rows must be of one width."""
    footer = text[-FOOTER_CHARACTERS:].splitlines()[-3:]
    comments: list[str] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.startswith("#") or (row.actual_columns == 1 and row.text in footer):
            comments.append(row.text)
        elif row.text.strip(f"{delimiter} \t"):
            ragged.append(row)
            return "error"
        return "skip"

    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**26, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quote,
                newlines_in_values=True,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        line = lines_above + f"\n{text}\n".partition(f"\n{row.text}\n")[0].count("\n") + 1
        raise UserError(
            f"Line {line} ({row.text[:40]!r}) has {counted(row.actual_columns, 'cell')} where "
            f"most have {width}. Correct it, or set delimiter= or skip_rows=."
        ) from None
    columns = table.columns
    if quote in text:
        _refuse_swallowed_rows(columns, delimiter)
        columns = [_unquoted(column, quote) for column in columns]
    return columns, len(comments)


def _refuse_swallowed_rows(columns: list[pa.ChunkedArray], delimiter: str) -> None:
    """A quotation mark left open takes the following rows into its cell, and the width may fit."""
    for cells in columns:
        for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
            first, *others = cell.strip("\n").split("\n")
            if len(others) > 1 and all(
                line.count(delimiter) >= len(columns) - 1 for line in others[:-1]
            ):
                raise UserError(
                    f"The quotation mark before {first[:40]!r} is not closed. Correct it."
                )


def _unquoted(cells: pa.ChunkedArray, quote: str) -> pa.ChunkedArray:
    """The reader leaves the quotation marks of a padded cell in place."""
    return pc.replace_substring_regex(cells, rf"^\s+{quote}(.*){quote}\s*$", r"\1")
