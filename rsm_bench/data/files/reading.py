"""Read a user's file, whatever its format, into a table."""

import zipfile
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pyarrow as pa
import pyarrow.parquet as pq

from rsm_bench.data.files.arff import parse_arff
from rsm_bench.data.files.delimited import parse_delimited
from rsm_bench.data.files.grid import HEAD_ROWS, table_from_grid, title_notes, title_rows
from rsm_bench.data.limits import check_file_size, check_shape
from rsm_bench.data.settings import Reading
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError, unknown

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat", "")


def settings_read_by(path: Path) -> set[str]:
    """The settings that the reader of this file's format takes."""
    suffix = path.suffix.lower()
    if suffix in DELIMITED_SUFFIXES:
        return {"header", "decimal", "skip_rows", "delimiter", "encoding"}
    by_suffix = {".xlsx": {"header", "decimal", "skip_rows", "sheet"}, ".arff": {"encoding"}}
    return by_suffix.get(suffix, set())


def read_file(path: Path, options: Reading) -> Table:
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        if size == 0:
            raise UserError("The file is empty.")
        check_file_size(size)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix == ".xlsx":
            return _read_workbook(path, options)
        if suffix == ".arff":
            return parse_arff(_read_text(path, options.encoding))
        if suffix in DELIMITED_SUFFIXES:
            return parse_delimited(_read_text(path, options.encoding), options)
    except (OSError, pa.ArrowException, zipfile.BadZipFile, ParseError) as error:
        raise UserError(
            f"The file cannot be read as {suffix or 'text'} ({error}). Save it again."
        ) from error
    raise UserError(f"{suffix} files are not read. Save it as CSV, TSV, Parquet, ARFF or xlsx.")


def _read_text(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"The file is not {encoding} text ({error}). Save it as UTF-8, or name its encoding, "
            "such as encoding=cp1252 or encoding=utf-16."
        ) from error


def _read_parquet(path: Path) -> Table:
    with pq.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    saved = table.schema.pandas_metadata or {"index_columns": [], "columns": []}
    ignored = {name: "a saved index" for name in saved["index_columns"] if isinstance(name, str)}
    # Parquet itself forgets that numbers were categories.
    nominal = {c["name"] for c in saved["columns"] if c["pandas_type"] == "categorical"}
    columns = [
        column.cast(pa.string()) if name in nominal else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return Table(table.column_names, columns, ignored=ignored)


def _read_workbook(path: Path, options: Reading) -> Table:
    rows = _sheet_rows(path, options.sheet)[options.skip_rows :]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    title = title_rows(rows[:HEAD_ROWS])
    columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*rows[title:], strict=True)]
    return table_from_grid(columns, options, title_notes(rows[:title]))


def _sheet_rows(path: Path, wanted: str | None) -> list[list[str]]:
    import openpyxl

    with path.open("rb") as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except KeyError as error:  # a zip archive of something else
            raise zipfile.BadZipFile(error) from error
        if wanted is not None and wanted not in book.sheetnames:
            raise unknown("sheet", wanted, book.sheetnames)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        tables = {}
        for sheet in visible if wanted is None else [book[wanted]]:
            sheet.reset_dimensions()  # some programs record them wrongly, which would cut rows off
            rows = []
            for row in sheet.iter_rows(values_only=True):
                rows.append(["" if cell is None else str(cell) for cell in row])
                check_shape(len(rows), len(row))
            if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
                tables[sheet.title] = rows
    if len(tables) > 1:
        raise UserError(f"The sheets {', '.join(tables)} all hold tables. Choose one with sheet=.")
    return next(iter(tables.values()), [])
