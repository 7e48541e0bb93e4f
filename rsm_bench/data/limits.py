"""The largest data that is accepted: every dataset is held in memory as float64."""

from rsm_bench.errors import UserError

MAX_FILE_BYTES = 2 * 10**9
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 1000


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise UserError(
            f"{rows:,} rows by {columns:,} columns is past the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use a sample of the data."
        )


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(
            f"{size / 1e9:.1f} GB is past the limit of {MAX_FILE_BYTES / 1e9:g} GB for a file. "
            "Use a sample of the data, or save it as Parquet."
        )
