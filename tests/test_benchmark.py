"""The speed benchmark must keep running. Nothing here looks at its times."""

import subprocess
import sys
from pathlib import Path

import pandas as pd


def test_the_benchmark_scores_both_sides_of_a_path(tmp_path):
    benchmark, table = Path(__file__).parents[1] / "experiments/speed", tmp_path / "speed.csv"
    options = ["--quick", "--only", "estimators", "--paths", "RSM, least", "RSM, d > N, naive"]
    subprocess.run([sys.executable, benchmark, *options, "--csv", table], check=True)
    rows = pd.read_csv(table)
    assert len(rows) == 2 and (rows["score"] - rows["peer score"]).abs().max() < 0.2
