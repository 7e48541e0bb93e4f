"""What separates and what quotes the cells of delimited text.

Each delimiter is tried on the first lines. CleverCSV and csv.Sniffer would do this too, but their
patterns backtrack, and a long cell can hang them.
"""

import csv
import re
from collections import Counter
from typing import NamedTuple

import pyarrow as pa

from rsm_bench.data.files.cells import NUMBER_LIKE, matches
from rsm_bench.data.files.grid import HEAD_ROWS
from rsm_bench.errors import UserError

# The first wins a tie, as it is the least likely to occur inside a cell.
DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


class _Trial(NamedTuple):
    """What comes of cutting some lines at one delimiter."""

    n_even_lines: int = 0  # those of the usual width, which is more than one cell
    n_numbers: int = 0
    n_words: int = 0


def dialect_of(head: str, setting: str) -> tuple[str, str]:
    """The delimiter and the quotation mark. A space stands for any run of spaces and tabs."""
    lines = [line for line in head.split("\n", HEAD_ROWS)[:HEAD_ROWS] if not line.startswith("#")]
    sample = "\n".join(lines)
    quote = max("\"'", key=lambda mark: _count_quoted_cells(sample, mark))
    if setting != "auto":
        return DELIMITERS[setting], quote
    trials = {
        name: _trial(single_spaced(sample) if name == "space" else sample, delimiter, quote)
        for name, delimiter in DELIMITERS.items()
    }
    spaced = trials.pop("space")
    best = max(trials, key=lambda name: (trials[name].n_even_lines, trials[name].n_numbers))
    return " " if _spaces_win(spaced, trials[best], best) else DELIMITERS[best], quote


def single_spaced(text: str) -> str:
    return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}+|\t", " ", text))


def _count_quoted_cells(text: str, quote: str) -> int:
    return len(re.findall(rf"(?<![^\s,;|]){quote}[^{quote}\n]*+{quote}(?![^\s,;|])", text))


def _trial(text: str, delimiter: str, quote: str) -> _Trial:
    if delimiter not in text:
        return _Trial()
    lines = text.split("\n")
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True))
    except csv.Error:  # a cell too long to be one
        return _Trial()
    widths = Counter(len(row) for row in rows if len(row) > 1)
    cells = pa.array([cell.strip() for row in rows for cell in row], pa.string())
    n_numbers = int(matches(cells, NUMBER_LIKE).sum())
    return _Trial(max(widths.values(), default=0), n_numbers, len(cells) - n_numbers)


def _spaces_win(spaced: _Trial, rival: _Trial, rival_name: str) -> bool:
    """Spaces also pad cells and occur in them, so they must give clearly the better table."""
    if spaced.n_even_lines > rival.n_even_lines:
        return spaced.n_numbers > rival.n_numbers or rival.n_numbers == 0
    if spaced.n_even_lines < rival.n_even_lines or spaced.n_even_lines == 0:
        return False
    if spaced.n_numbers < max(2 * rival.n_numbers, 1):
        return False
    if spaced.n_numbers > 2 * rival.n_numbers and spaced.n_numbers >= spaced.n_words:
        return True
    raise UserError(
        f"The lines could be cut at each {rival_name} or at each space. "
        f"Set delimiter={rival_name} or delimiter=space."
    )
