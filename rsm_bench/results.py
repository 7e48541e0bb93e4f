"""The results format: what a sweep writes and the analysis reads."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rsm_bench.errors import UserError
from rsm_bench.files import write_atomically

FORMAT = 1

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


def write_results(results: Results, folder: Path) -> None:
    scores = results.scores.assign(**{c: spreadsheet_safe(results.scores[c]) for c in _TEXT})
    write_atomically(folder / "scores.csv", scores.to_csv(index=False))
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
    scores = pd.read_csv(
        folder / "scores.csv",
        dtype=COLUMNS,
        keep_default_na=False,
        na_values={name: [""] for name in ["d", *MEASURES]},
        float_precision="round_trip",
    )
    return scores_table(scores.assign(**{c: scores[c].str.removeprefix("'") for c in _TEXT}))
