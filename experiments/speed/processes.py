"""Whole processes: the sweep against scikit-learn scripts, the other commands, and growth."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from estimators import Tables

from rsm_bench.results import read_results

GRID = (
    "method=rsm learner=[tree,knn,lda,nb] ratio=[0.1,0.25,0.5,0.75] L=[10,25,50,100] "
    "replace=[false,true] cv.folds=3 cv.repeats=1 report=false"
)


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


def whole_sweep(quick: bool, folders: list[str]) -> Tables:
    names = ["sonar"] if quick else ["sonar", "ionosphere", "vehicle", "dna", "satimage", "letter"]
    with tempfile.TemporaryDirectory() as folder:
        command(f"run {GRID} data=wine L=1 out={folder}/warm")  # compiles, if need be
        line = f"run data=[{','.join(names)}] {GRID} n_jobs=2 out={folder}/timed"
        ours = command(line)[0]
        rows = [
            [
                "rsm-bench, with MLflow",
                ours,
                read_results(f"{folder}/timed").scores["accuracy"].mean(),
            ]
        ]
        rows.append(["the same command again", command(line)[0], rows[0][2]])
    for script in "careful", "stock":
        seconds, _, accuracy = measured(str(Path(__file__).with_name("scripts.py")), script, *names)
        rows.append([f"{script} script", seconds, float(accuracy)])
    table = pd.DataFrame(rows, columns=["program", "seconds", "mean accuracy"])
    table["ratio"] = table["seconds"] / ours
    yield "The whole sweep", table.round({"seconds": 1, "mean accuracy": 4, "ratio": 1})


def commands(quick: bool, folders: list[str]) -> Tables:
    with tempfile.TemporaryDirectory() as folder:
        data, bare = "data=wine" if quick else "data=classic", "report=false tracking.enabled=false"
        lines = {
            "`--help`": "--help",
            "`list`": "list",
            "`run`, the default study": f"run {data} out={folder}/default",
            "`report` on it": f"report {folder}/default",
            "`verify` on it": f"verify {folder}/default",
        }
        if not quick:
            for method in (
                "rsm",
                "rsm ratio=tuned",
                "weighted_votes",
                "attribute_bagging",
                "rsm predictions=true",
                "rsm task=one_class",
            ):
                for name in "sonar", "satimage":
                    line = f"data={name} ratio=half L=100 method={method}"
                    lines[f"`run {line}`, no report or MLflow"] = (
                        f"run {line} {bare} out={folder}/{len(lines)}"
                    )
        rows = [[name, command(line)[0]] for name, line in lines.items()]
        for learners in [] if quick else ["tree", "[tree,knn,lda,nb]"]:
            with tempfile.TemporaryDirectory() as empty:
                line = f"run data=wine learner={learners} {bare} out={empty}"
                seconds = command(line, NUMBA_CACHE_DIR=empty)[0]
            rows.append([f"a first run, which compiles `learner={learners}`", seconds])
    yield "Commands", pd.DataFrame(rows, columns=["command", "seconds"]).round(2)


def growth(quick: bool, folders: list[str]) -> Tables:
    """Time in the members and peak memory, at ten times the rows, the features and L."""
    n = 1000 if quick else 10_000
    shapes = [(n, 20, 100), (10 * n, 20, 100), (n, 200, 100), (n, 20, 1000)]
    cases = [(learner, *shape) for learner in ("tree", "knn", "lda", "nb") for shape in shapes]
    cases = cases[:4] if quick else [*cases, ("tree", 1_000_000, 50, 10)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        bare = f"report=false tracking.enabled=false out={folder}"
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
