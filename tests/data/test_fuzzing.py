"""Whatever is done to a file, it gives a dataset or a UserError, and soon."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from rsm_bench.errors import UserError

CASES = Path(__file__).parents[1] / "cases"
ROUNDS = 60
PIECES = [*"'\"{}%,;|\\?:#@ \t\n\0é-.1", "\n\n", "@data", "@attribute ", "{1}", "1e999", "NA"]


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(min(len(text) + 1, rng.choice([40, 200, 10_000])))
        end = start + rng.choice([0, 0, 1, 5, 30, len(text)])
        text = text[:start] + rng.choice(PIECES) * rng.choice([0, 1, 1, 3]) + text[end:]
    return text


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("padded_levels.arff", {}),
        ("keel.dat", {}),
        ("libsvm_sparse.txt", {}),
        ("r_write_table.txt", {}),
        ("total_row.csv", {}),
        ("genes_in_rows.csv", {"transpose": True, "labels": str(CASES / "genes_sample_sheet.csv")}),
        ("genes_sample_sheet.csv", {"data": str(CASES / "genes_in_rows.csv"), "transpose": True}),
    ],
)
def test_a_damaged_file_is_read_or_refused(name, settings, load):
    rng, text, n_refused = random.Random(0), (CASES / name).read_text(), 0
    given = {"labels" if "data" in settings else "data": f"./{name}"}
    for _ in range(ROUNDS):
        Path(name).write_text(damaged(text, rng), encoding="utf-8")
        try:
            load(**settings, **given)
        except UserError:
            n_refused += 1
    assert 0 < n_refused < ROUNDS


def test_long_repetitions_hang_no_parser():
    """A pattern that backtracks cannot be interrupted, so the parsers run in another process."""
    openings = {"a.arff": "@attribute a {", "b.arff": "@attribute a real\n@data\n", "c.txt": "1 1:"}
    for number, piece in enumerate(["v, ", "\\'", "'a',", " ", ", ", "1", "\n", "{", '"', "a."]):
        for name, opening in openings.items():
            Path(f"{number}{name}").write_text(f"{opening}{piece * 50_000}x % y\n@data\n")
    program = """
from contextlib import suppress
from pathlib import Path
from rsm_bench.data.files.reading import Reading, UserError, read_file
for path in Path().glob("*.*"):
    with suppress(UserError):
        read_file(path, Reading())
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
