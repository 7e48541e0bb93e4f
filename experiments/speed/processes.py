"""Whole processes: the sweep against scikit-learn scripts, the other commands, and growth."""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from estimators import Options, Tables

from rsm_bench.results import read_results

GRID = (
    "method=rsm ratio=[0.1,0.25,0.5,0.75] L=[10,25,50,100] "
    "replace=[false,true] cv.folds=3 cv.repeats=1 report=false"
)
LEARNERS = ["tree", "knn", "lda", "nb", "logistic", "svm"]
BARE = "report=false tracking.enabled=false"


# A child's peak memory starts at its parent's, so a small go-between starts and measures it.
GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measured(*words: str, **environment: str) -> tuple[float, float, str]:
    """A Python process's seconds, the peak megabytes of its largest process, and its output."""
    line = [sys.executable, "-c", GO_BETWEEN, *words]
    output = subprocess.check_output(line, text=True, env=os.environ | environment)
    printed, seconds, memory = output.rsplit(maxsplit=2)
    return float(seconds), int(memory) / (2**20 if sys.platform == "darwin" else 2**10), printed


def command(line: str, **environment: str) -> tuple[float, float, str]:
    return measured("-m", "rsm_bench", *line.split(), **environment)


def sweep_against(scripts: list[str], learners: list[str], names: list[str]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        grid = f"run {GRID} learner=[{','.join(learners)}]"
        command(f"{grid} data=[{','.join(names)}] L=1 out={folder}/warm")  # compiles, if need be
        seconds = command(f"{grid} data=[{','.join(names)}] n_jobs=2 out={folder}/timed")[0]
        rows = [["rsm-bench", seconds, read_results(f"{folder}/timed").scores["accuracy"].mean()]]
    for script in scripts:
        program = str(Path(__file__).with_name("scripts.py"))
        seconds, _, accuracy = measured(program, script, ",".join(learners), *names)
        rows.append([f"{script} script", seconds, float(accuracy)])
    table = pd.DataFrame(rows, columns=["program", "seconds", "mean accuracy"])
    table["ratio"] = table["seconds"] / rows[0][1]
    return table.round({"seconds": 1, "mean accuracy": 4, "ratio": 1})


def whole_sweep(options: Options) -> Tables:
    names = ["sonar", "ionosphere", "vehicle", "dna", "satimage", "letter"]
    names = names[:1] if options.quick else names
    yield "The whole sweep", sweep_against(["careful", "stock"], LEARNERS[:4], names)
    # With SVMs the script would need hours for letter.
    yield "With logistic regression and SVMs", sweep_against(["careful"], LEARNERS, names[:5])


def command_lines(quick: bool) -> list[str]:
    one = "method=rsm L=100 data=satimage"
    lines = [
        "run data=wine",
        "run",
        f"run {one} ratio=half {BARE}",
        f"run {one} ratio=tuned {BARE}",
        f"run {one} ratio=tuned learner=knn {BARE}",
        f"run {one} ratio=half learner=knn params.knn.n_neighbors=[1,3,9] {BARE}",
        f"run {one} ratio=half learner=knn params.knn.n_neighbors={{tuned:[1,3,9]}} {BARE}",
        f"run method=rsm L=100 data=sonar ratio=half cv.folds=all {BARE}",
        f"run method=rsm L=100 data=sonar ratio=half cv.repeats=200 {BARE}",
    ]
    return lines[:1] if quick else lines


def first_and_again(line: str, runs: int, **environment: str) -> tuple[float, float]:
    """The shortest times, into an empty folder and with everything stored."""
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            try:
                times.append([command(f"{line} out={folder}", **environment)[0] for _ in range(2)])
            except subprocess.CalledProcessError:  # an earlier version may lack the setting
                return math.nan, math.nan
    first, again = np.min(times, axis=0)
    return first, again


def commands(options: Options) -> Tables:
    versions = {"": {}}
    if options.earlier:
        versions["earlier: "] = {
            "PYTHONPATH": str(options.earlier.resolve()),
            "PYTHONSAFEPATH": "1",
        }
    rows = [
        {"command": f"`{line.removesuffix(BARE).strip()}`"} for line in command_lines(options.quick)
    ]
    for prefix, environment in versions.items():
        first_and_again(
            "run data=wine learner=[tree,knn]", 1, **environment
        )  # compiles, if need be
        for row, line in zip(rows, command_lines(options.quick), strict=True):
            times = first_and_again(line, 3 if row is rows[0] else 1, **environment)
            row[f"{prefix}seconds"], row[f"{prefix}again"] = times
    yield "Commands", pd.DataFrame(rows).round(2)

    rows = []
    for learners in [] if options.quick else ["tree", "logistic", "svm", f"[{','.join(LEARNERS)}]"]:
        with tempfile.TemporaryDirectory() as empty:
            line = f"run data=wine learner={learners} {BARE} out={empty}"
            rows.append({"learner": learners, "seconds": command(line, NUMBA_CACHE_DIR=empty)[0]})
    yield "A first run, which compiles", pd.DataFrame(rows).round(1)


def growth(options: Options) -> Tables:
    """Time in the members and peak memory, at ten times the rows, the features and L."""
    quick, folders = options.quick, options.folders
    n = 1000 if quick else 10_000
    shapes = [(n, 20, 100), (10 * n, 20, 100), (n, 200, 100), (n, 20, 1000)]
    cases = [(learner, *shape) for learner in LEARNERS[:-1] for shape in shapes]
    cases = cases[:4] if quick else [*cases, ("tree", 1_000_000, 50, 10)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        bare = f"{BARE} out={folder}"
        for learner, n_rows, n_columns, size in cases:
            data = f"data={{synthetic:classification,N:{n_rows},D:{n_columns}}} cv.holdout=0.2"
            _, memory, _ = command(
                f"run {data} method=rsm learner={learner} ratio=half L={size} {bare}"
            )
            seconds = read_results(folder).scores.loc[0, ["seconds", "shared_seconds"]].sum()
            rows.append(
                [learner, f"{n_rows:,} x {n_columns}", size, round(seconds, 3), round(memory)]
            )
        for name in [] if quick else ["shuttle", "arcene"]:
            data = f"data={name} data_dir=[{','.join(folders)}] cv.folds=2"
            if name == "shuttle" or folders:
                seconds, memory, _ = command(f"run {data} learner=[tree,knn,lda,nb] {bare}")
                rows.append(["all four, whole run", name, 100, round(seconds, 1), round(memory)])
    yield "Growth", pd.DataFrame(rows, columns=["learner", "data", "L", "seconds", "peak MB"])
