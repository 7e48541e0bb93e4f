"""What separates and what quotes the cells of delimited text."""

import csv
import re
from collections import Counter
from typing import NamedTuple

import pyarrow as pa

from rsm_bench.data.files.cells import NUMBER_LIKE, matches
from rsm_bench.data.files.grid import HEAD_ROWS
from rsm_bench.errors import UserError

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_SAMPLE_CHARACTERS = 20_000


class _Trial(NamedTuple):
    """What comes of cutting some lines at one delimiter."""

    n_even_lines: int  # those of the usual width
    n_numbers: int
    n_cells: int


def dialect_of(head: str, setting: str) -> tuple[str, str]:
    """The delimiter and the quotation mark. A space stands for any run of spaces and tabs."""
    from clevercsv import Detector

    if setting != "auto":
        return DELIMITERS[setting], '"'
    lines = [line for line in head.split("\n", HEAD_ROWS)[:HEAD_ROWS] if line]
    count = max(3, _SAMPLE_CHARACTERS // max(map(len, lines), default=1))
    sample = "\n".join(lines[-count:])  # the last, which lie below any title
    dialect = Detector().detect(sample, delimiters=list(DELIMITERS.values()))
    delimiter = (dialect and dialect.delimiter) or ","
    quote = "'" if dialect and dialect.quotechar == "'" else '"'
    if delimiter != " " and _is_spaced(lines[:count], delimiter, quote):
        return " ", quote
    return delimiter, quote


def single_spaced(text: str) -> str:
    return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}+|\t", " ", text))


def _is_spaced(lines: list[str], delimiter: str, quote: str) -> bool:
    """Whether spaces separate the cells, and `delimiter` merely occurs in or between some."""
    try:
        detected = _trial(lines, delimiter, quote)
        spaced = _trial([single_spaced(line) for line in lines], " ", quote)
    except csv.Error:  # a quotation mark that is left open, which the reader reports
        return False
    if spaced.n_numbers <= 2 * detected.n_numbers or spaced.n_even_lines < detected.n_even_lines:
        return False
    if spaced.n_even_lines > detected.n_even_lines or 2 * spaced.n_numbers >= spaced.n_cells:
        return True
    name = next(name for name, mark in DELIMITERS.items() if mark == delimiter)
    raise UserError(
        f"A line such as {lines[-1][:40]!r} could be cut at each {name} or at each space. "
        f"Set delimiter={name} or delimiter=space."
    )


def _trial(lines: list[str], delimiter: str, quote: str) -> _Trial:
    rows = list(csv.reader(lines, delimiter=delimiter, quotechar=quote))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    cells = pa.array([cell.strip() for row in rows for cell in row], pa.string())
    return _Trial(max(widths.values(), default=0), matches(cells, NUMBER_LIKE).sum(), len(cells))
