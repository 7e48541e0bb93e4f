"""Excel's workbooks, new and old, as a grid of text cells."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from rsm_bench.data.files.grid import HEAD_ROWS, grid_of, title_notes, title_rows
from rsm_bench.data.limits import check_shape
from rsm_bench.data.settings import Reading
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError, unknown

Rows = Iterable[Sequence[Any]]  # produced on demand, so that only the wanted sheets are read


def read_xlsx(content: bytes, options: Reading) -> Table:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record them wrongly, which would cut rows off
    sheets = {sheet.title: sheet.iter_rows(values_only=True) for sheet in book.worksheets}
    visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return _grid(sheets, visible, options)


def read_xls(content: bytes, options: Reading) -> Table:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO())

    def value(cell: Any) -> Any:
        """The cell as openpyxl gives it, where xlrd gives a float or a code."""
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            return str(cell.value).removesuffix(".0")
        return cell.value

    sheets = {sheet.name: (list(map(value, row)) for row in sheet) for sheet in book.sheets()}
    return _grid(sheets, [sheet.name for sheet in book.sheets() if not sheet.visibility], options)


def _grid(sheets: dict[str, Any], visible: list[str], options: Reading) -> Table:
    if options.sheet is not None and options.sheet not in sheets:
        raise unknown("sheet", options.sheet, sheets)
    wanted = visible if options.sheet is None else [options.sheet]
    texts = {name: _as_text(sheets[name]) for name in wanted}
    tables = [name for name in wanted if sum(sum(map(bool, row)) > 1 for row in texts[name]) > 1]
    if len(tables) > 1:
        raise UserError(f"The sheets {', '.join(tables)} all hold tables. Choose one with sheet=.")
    rows = texts[(tables or wanted)[0]][options.skip_rows :]
    width = max(map(len, rows), default=0)
    check_shape(len(rows), width)
    rows = [row + [""] * (width - len(row)) for row in rows]
    title = title_rows(rows[:HEAD_ROWS])
    columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*rows[title:], strict=True)]
    return grid_of(columns, title_notes(rows[:title]))


def _as_text(rows: Rows) -> list[list[str]]:
    texts = []
    for row in rows:
        texts.append(["" if cell is None else str(cell) for cell in row])
        check_shape(len(texts), len(row))
    return texts
