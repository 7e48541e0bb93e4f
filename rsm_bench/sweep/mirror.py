"""Mirror results in MLflow. Everything here can be repeated, or cut short, without harm."""

import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsm_bench.results import CONFIGURATION, MEASURES
from rsm_bench.sweep.config import Tracking
from rsm_bench.sweep.fingerprint import digest
from rsm_bench.sweep.tracking import STORE, open_client, sqlite_path

_CHILD = ["dataset", *(name for name in CONFIGURATION if name != "L")]
_PARENT_TAG = "mlflow.parentRunId"
ARTIFACTS = ("config.yaml", "manifest.json", "scores.csv", "scores.parquet", "report.html")


class Mirror:
    """One parent run for a study, and a child for each dataset and configuration."""

    def __init__(
        self, tracking: Tracking, uri: str, folder: Path, pulse: Callable[[], None]
    ) -> None:
        self._client, self._pulse = open_client(uri), pulse
        self._experiment = self._open_experiment(tracking.experiment, uri)
        is_own_store = sqlite_path(uri) == (folder / STORE).resolve()  # it moves with the folder
        self._folder = "own" if is_own_store else digest(platform.node(), str(folder.resolve()))
        self._runs: dict[str, Any] = {}
        token, query = None, f"tags.`rsm.folder` = '{self._folder}'"
        while True:
            page = self._client.search_runs([self._experiment], query, page_token=token)
            self._runs |= {run.data.tags["rsm.key"]: run for run in page}
            pulse()
            if not (token := page.token):
                break

    def _open_experiment(self, name: str, uri: str) -> str:
        from mlflow.exceptions import MlflowException

        if self._client.get_experiment_by_name(name) is None:
            store = sqlite_path(uri)
            artifacts = (store.parent / "mlflow-artifacts").as_uri() if store else None
            try:
                tags = {"mlflow.experimentKind": "custom_model_development"}
                self._client.create_experiment(name, artifacts, tags)
            except MlflowException as error:  # unless another sweep has just made it
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        experiment = self._client.get_experiment_by_name(name)
        if experiment.lifecycle_stage == "deleted":  # its name cannot be used again otherwise
            self._client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _run(self, key: str, name: str, tags: dict[str, str]) -> Any:
        if key not in self._runs:
            tags = tags | {"rsm.key": key, "rsm.folder": self._folder}
            self._runs[key] = self._client.create_run(self._experiment, tags=tags, run_name=name)
        self._pulse()
        return self._runs[key]

    def _parent(self, manifest: dict[str, Any]) -> Any:
        return self._run(manifest["id"], manifest["name"], {"rsm.role": "sweep"})

    def log_scores(self, manifest: dict[str, Any], scores: pd.DataFrame) -> None:
        """Log the children of these rows, with each metric's mean over the folds at step L."""
        from mlflow.entities import Metric, Param, RunTag

        parent = self._parent(manifest).info.run_id
        scores = scores[scores["status"] != "skipped"]
        by_step = scores.assign(ok=scores["status"] == "ok", d=scores["d"].astype(float)).groupby(
            [*_CHILD, "L"], sort=False
        )
        means = by_step[["ok", "d", *MEASURES]].mean().assign(reason=by_step["reason"].max())
        children: dict[Any, dict[int, Any]] = {}
        for (*labels, size), values in means.to_dict("index").items():
            children.setdefault(tuple(labels), {})[size] = values
        for labels, steps in children.items():
            params = dict(zip(_CHILD, labels, strict=True))
            data = manifest["datasets"][params["dataset"]]
            model = manifest["models"][f"{params['method']}/{params['learner']}"]
            key = digest(
                labels,
                data["digest"],
                data["folds_digest"],
                model,
                manifest["code"],
                manifest["seed"],
            )
            run = self._run(key, _name(params), {_PARENT_TAG: parent})
            logged = set(run.data.tags.get("rsm.steps", "").split())
            complete = {size: values for size, values in steps.items() if values["ok"] == 1}
            fresh = {size: values for size, values in complete.items() if str(size) not in logged}
            if fresh or run.data.tags[_PARENT_TAG] != parent or not run.data.params:
                # The fixed timestamp makes MLflow recognise a value that is sent twice.
                metrics = [
                    Metric(name, values[name], run.info.start_time, size)
                    for size, values in fresh.items()
                    for name in ["d", *MEASURES]
                    if np.isfinite(values[name])
                ]
                tags = {"rsm.steps": " ".join(sorted(logged | set(map(str, fresh)), key=int))}
                tags |= {
                    _PARENT_TAG: parent,
                    "rsm.failure": max(own["reason"] for own in steps.values()),
                }
                self._client.log_batch(
                    run.info.run_id,
                    metrics,
                    [] if run.data.params else [Param(*item) for item in params.items()],
                    [
                        RunTag(name, text)
                        for name, text in tags.items()
                        if text != run.data.tags.get(name, "")
                    ],
                )
            self._end(run, len(complete) == len(steps))

    def log_files(self, manifest: dict[str, Any], folder: Path) -> None:
        """Attach the study's files to its parent run, and end it."""
        run = self._parent(manifest)
        for path in (folder / name for name in ARTIFACTS):
            if path.exists():
                self._client.log_artifact(run.info.run_id, str(path))
                self._pulse()
        self._client.set_tag(run.info.run_id, "rsm.command", manifest["command"])
        self._end(run, manifest["complete"])

    def _end(self, run: Any, succeeded: bool) -> None:
        status = "FINISHED" if succeeded else "FAILED"
        if run.info.status != status:
            self._client.set_terminated(run.info.run_id, status)


def _name(params: dict[str, str]) -> str:
    usual = {"ratio": "1", "replace": "false", "rows": "1", "voting": "own"}
    settings = [f"{key}={params[key]}" for key, value in usual.items() if params[key] != value]
    return " ".join([params["dataset"], params["method"], params["learner"], *settings])
