"""The results format: what a sweep writes and the analysis reads."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from rsm_bench.errors import UserError
from rsm_bench.files import write_atomically

FORMAT = 1
REPORT_INVENTORY = ".report-files"  # what the last report wrote, so that nothing else is removed

CONFIGURATION = ["method", "learner", "ratio", "replace", "rows", "voting", "L"]
CELL = ["dataset", *CONFIGURATION, "repeat", "fold"]

METRICS = {
    "classification": ["accuracy", "balanced_accuracy", "log_loss", "roc_auc"],
    "regression": ["rmse", "mae", "r2"],
    "detection": ["roc_auc", "average_precision"],
}
LOWER_IS_BETTER = {"log_loss", "rmse", "mae"}
IN_TARGET_UNITS = {"rmse", "mae"}
DIAGNOSTICS = [
    "second_score",  # the task's first metric on the rows that `cv.second` names
    "member_score",  # the members' mean on the task's first metric
    "agreement",
    "kappa",
    "q_statistic",
    "double_fault",
    "ambiguity",  # regression and detection: the members' mean variance around their mean
    "distinct_features",
    "coverage",
    "constant_members",
]
TIMES = ["seconds", "search_seconds", "shared_seconds"]
MEASURES = [*dict.fromkeys(m for names in METRICS.values() for m in names), *DIAGNOSTICS, *TIMES]

COLUMNS = {
    **dict.fromkeys(["dataset", "task", "method", "learner", "ratio"], "str"),
    "d": "Int64",
    **dict.fromkeys(["replace", "rows", "voting"], "str"),
    **dict.fromkeys(["L", "repeat", "fold"], "int64"),
    "status": "str",
    **dict.fromkeys(MEASURES, "float64"),
    **dict.fromkeys(["engine", "resampling", "reason"], "str"),
}
_TEXT = [name for name, dtype in COLUMNS.items() if dtype == "str"]


@dataclass(frozen=True)
class Results:
    """One study: its tidy scores, what they were computed from, and the config as YAML."""

    scores: pd.DataFrame
    manifest: dict[str, Any]
    config: str


def scores_table(rows: list[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    """`rows` with every column of the format, typed. Absent text is the empty string."""
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.fillna(dict.fromkeys(_TEXT, ""))


def spreadsheet_safe(text: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return text.mask(text.str.match(r"[=+\-@\t\r']"), "'" + text)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.assign(**{name: spreadsheet_safe(table[name]) for name in _TEXT if name in table})
    buffer = io.BytesIO()
    csv.write_csv(
        pa.Table.from_pandas(safe, preserve_index=False), buffer
    )  # ten times pandas' speed
    write_atomically(path, buffer.getvalue())


def _read_csv(path: Path) -> pd.DataFrame:
    types = {name: "string" if dtype == "str" else dtype.lower() for name, dtype in COLUMNS.items()}
    parsing, typing = (
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types=types),
    )
    table = csv.read_csv(path, parse_options=parsing, convert_options=typing).to_pandas()
    return table.assign(
        **{name: table[name].str.removeprefix("'") for name in _TEXT if name in table}
    )


def write_predictions_index(index: pd.DataFrame, folder: Path) -> None:
    _write_csv(
        index.reindex(columns=[*CELL, "file"]).astype({"dataset": "str"}),
        folder / "predictions.csv",
    )


def write_results(results: Results, folder: Path) -> None:
    _write_csv(results.scores, folder / "scores.csv")
    write_description(results, folder)


def write_description(results: Results, folder: Path) -> None:
    write_atomically(folder / "config.yaml", results.config)
    manifest = {"format": FORMAT, **results.manifest}
    write_atomically(folder / "manifest.json", json.dumps(manifest, indent=1) + "\n")


def read_results(folder: Path | str) -> Results:
    """Open a results folder. Published studies hold `scores.parquet` in place of the CSV."""
    folder = Path(folder)
    if not (folder / "manifest.json").is_file():
        raise UserError(f"{folder} holds no results. Give a folder that `rsm-bench run` wrote.")
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        newer = manifest["format"] > FORMAT
        if not newer:
            config = (folder / "config.yaml").read_text(encoding="utf-8")
            return Results(_read_scores(folder), manifest, config)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"The results in {folder} are damaged ({error}). Run the sweep again to rewrite them."
        ) from error
    raise UserError(f"{folder} has results format {manifest['format']}. Upgrade rsm-bench.")


def _read_scores(folder: Path) -> pd.DataFrame:
    if (folder / "scores.parquet").exists() and not (folder / "scores.csv").exists():
        return scores_table(pd.read_parquet(folder / "scores.parquet"))
    return scores_table(_read_csv(folder / "scores.csv"))


@dataclass(frozen=True)
class Prediction:
    """One configuration's output on one test fold. `rows` index the dataset as it was loaded."""

    cell: dict[str, Any]
    rows: np.ndarray
    y: np.ndarray
    predicted: np.ndarray  # probabilities shaped (rows, classes), targets, or anomaly scores
    classes: np.ndarray


def read_predictions(folder: Path | str) -> Iterator[Prediction]:
    """The predictions that a run with `predictions=true` stored."""
    folder = Path(folder)
    if not (folder / "predictions.csv").is_file():
        raise UserError(f"{folder} holds no predictions. Run the sweep with predictions=true.")
    for cell in _read_csv(folder / "predictions.csv").to_dict("records"):
        with np.load(top_folder(folder) / cell.pop("file")) as stored:
            predicted = stored[f"{cell['L']}-{cell['voting']}"]
            yield Prediction(cell, stored["rows"], stored["y"], predicted, stored["classes"])


def top_folder(folder: Path) -> Path:
    """The results folder itself, given it or one of the studies kept inside it."""
    return folder.resolve().parents[1] if folder.resolve().parent.name == "studies" else folder
