"""The results format: what a sweep writes and the analysis reads."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from pyarrow import csv

from rsm_bench.errors import UserError
from rsm_bench.inventory import write_files
from rsm_bench.metrics import BUILT_IN, STANDARD, Metric, Predicted
from rsm_bench.migrations import from_format_1

FORMAT = 2

CONFIGURATION = ["method", "learner", "ratio", "replace", "rows", "voting", "L"]
CELL = ["dataset", *CONFIGURATION, "repeat", "fold"]

DIAGNOSTICS = [
    "second_score",  # the dataset's headline metric on the rows that `cv.second` names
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
_STANDARD_METRICS = list(dict.fromkeys(name for names in STANDARD.values() for name in names))

# Every table has these. Further metrics follow the standard ones.
COLUMNS = {
    **dict.fromkeys(["dataset", "task", "method", "learner", "ratio"], "str"),
    "d": "Int64",
    **dict.fromkeys(["replace", "rows", "voting"], "str"),
    **dict.fromkeys(["L", "repeat", "fold"], "int64"),
    "status": "str",
    **dict.fromkeys([*_STANDARD_METRICS, *DIAGNOSTICS, *TIMES], "float64"),
    "drawable": "Int64",
    "columns": "Int64",
    **dict.fromkeys(["chosen", "engine", "resampling", "reason"], "str"),
}
_TEXT = [name for name, dtype in COLUMNS.items() if dtype == "str"]
# The analysis adds columns of these names, so no metric can have them.
RESERVED = ["auto", "family", "folds", "points", "own_seconds"]


@dataclass(frozen=True)
class Results:
    """One study: its tidy scores, what they were computed from, and the config as YAML."""

    scores: pd.DataFrame
    manifest: dict[str, Any]
    config: str

    @property
    def metrics(self) -> dict[str, Metric]:
        """The record of each metric that has a column. A user's own comes without its function."""
        own = {
            name: Metric(_not_stored, name, **{key: facts[key] for key in _METRIC_FACTS})
            for name, facts in self.manifest.get("metrics", {}).items()
        }
        return {name: metric for name, metric in (BUILT_IN | own).items() if name in self.scores}


_METRIC_FACTS = ("title", "tasks", "higher_is_better", "reads", "has_unit", "pools")


def metric_description(metric: Metric) -> dict[str, Any]:
    return {key: getattr(metric, key) for key in _METRIC_FACTS}


def _not_stored(*_: Any) -> float:
    raise NotImplementedError("Results hold a metric's values, and not its code.")


def measures_of(scores: pd.DataFrame) -> list[str]:
    """The columns that hold metrics, diagnostics and times."""
    return [name for name, dtype in scores.dtypes.items() if dtype == "float64"]


def scores_table(rows: list[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    """`rows` with every column of the format, typed, and any further ones. Absent text is ""."""
    table, known = pd.DataFrame(rows), list(COLUMNS)
    further = [name for name in table.columns if name not in COLUMNS]
    place = known.index(DIAGNOSTICS[0])
    table = table.reindex(columns=[*known[:place], *further, *known[place:]])
    numeric = [
        name for name in further if table[name].dtype.kind in "iuf" or table[name].isna().all()
    ]
    types = COLUMNS | dict.fromkeys(numeric, "float64")
    return table.astype(types).fillna(dict.fromkeys(_TEXT, ""))


def spreadsheet_safe(text: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return text.mask(text.str.match(r"[=+\-@\t\r']"), "'" + text)


def _csv(table: pd.DataFrame) -> bytes:
    safe = table.assign(**{name: spreadsheet_safe(table[name]) for name in _TEXT if name in table})
    safe.columns = spreadsheet_safe(pd.Series(table.columns, dtype="str"))
    buffer = io.BytesIO()
    csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), buffer)  # ten times as fast
    return buffer.getvalue()


def _read_csv(path: Path) -> pd.DataFrame:
    types = {name: "string" if dtype == "str" else dtype.lower() for name, dtype in COLUMNS.items()}
    parsing, typing = (
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types=types),
    )
    table = csv.read_csv(path, parse_options=parsing, convert_options=typing).to_pandas()
    table.columns = table.columns.str.removeprefix("'")
    return table.assign(
        **{name: table[name].str.removeprefix("'") for name in _TEXT if name in table}
    )


def predictions_index(index: pd.DataFrame) -> dict[str, bytes]:
    return {
        "predictions.csv": _csv(index.reindex(columns=[*CELL, "file"]).astype({"dataset": "str"}))
    }


def description_files(results: Results) -> dict[str, str]:
    manifest = {"format": FORMAT, **results.manifest}
    return {"config.yaml": results.config, "manifest.json": json.dumps(manifest, indent=1) + "\n"}


def write_results(results: Results, folder: Path) -> None:
    write_files(folder, {"scores.csv": _csv(results.scores), **description_files(results)})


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
            scores = _read_scores(folder)
            if manifest["format"] == 1:
                manifest = from_format_1(manifest, scores, config) | {"format": FORMAT}
            return Results(scores, manifest, config)
    except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        raise UserError(
            f"The results in {folder} are damaged ({error}). Remove the damaged file, and run "
            "the sweep again to rewrite it."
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
    predicted: np.ndarray  # probabilities or vote shares (rows, classes); targets; anomaly scores
    classes: np.ndarray
    labels: np.ndarray | None  # the classifier's own predictions, as positions in `classes`
    scores: np.ndarray  # what the rows are ranked by: decision values, or else `predicted`


def read_predictions(folder: Path | str) -> Iterator[Prediction]:
    """The predictions that a run with `predictions=true` stored."""
    folder = Path(folder)
    if not (folder / "predictions.csv").is_file():
        raise UserError(f"{folder} holds no predictions. Run the sweep with predictions=true.")
    for cell in _read_csv(folder / "predictions.csv").to_dict("records"):
        with np.load(top_folder(folder) / cell.pop("file")) as stored:
            said = stored_prediction(stored, cell["L"], cell["voting"])
            scores = said.outputs if said.decisions is None else said.decisions
            yield Prediction(
                cell,
                stored["rows"],
                stored["y"],
                said.outputs.T,
                stored["classes"],
                said.labels,
                scores.T,
            )


def prediction_arrays(predicted: Predicted, size: int, rule: str) -> dict[str, np.ndarray]:
    """One configuration's part of a file of predictions."""
    arrays = {f"{size}-{rule}-{name}": values.T for name, values in predicted.arrays().items()}
    arrays[f"{size}-{rule}"] = arrays.pop(f"{size}-{rule}-outputs")
    return arrays | {"has_probabilities": np.array(predicted.has_probabilities)}


def stored_prediction(stored: Mapping[str, np.ndarray], size: int, rule: str) -> Predicted:
    """The inverse of `prediction_arrays`. Format 1 has only the outputs."""
    outputs, labels = stored[f"{size}-{rule}"].T, stored.get(f"{size}-{rule}-labels")
    if labels is None and outputs.ndim == 2:
        labels = outputs.argmax(axis=0)
    decisions = stored.get(f"{size}-{rule}-decisions")
    has_probabilities = bool(stored.get("has_probabilities", outputs.ndim == 2))
    return Predicted(outputs, labels, None if decisions is None else decisions.T, has_probabilities)


def top_folder(folder: Path) -> Path:
    """The results folder itself, given it or one of the studies kept inside it."""
    path = folder.resolve()
    is_inside = path.parent.name == "studies" and re.fullmatch("[0-9a-f]{12}", path.name)
    return path.parents[1] if is_inside else folder
