"""Mirror results in MLflow. Everything here can be repeated, or cut short, without harm."""

import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rsm_bench.results import CONFIGURATION, measures_of
from rsm_bench.sweep.config.schema import Tracking
from rsm_bench.sweep.storage.fingerprint import digest
from rsm_bench.sweep.tracking.client import ARTIFACT_FOLDER, STORE, open_client, sqlite_path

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
            artifacts = (store.parent / ARTIFACT_FOLDER).as_uri() if store else None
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
        """Log a child for each dataset and configuration in `scores`."""
        parent = self._parent(manifest).info.run_id
        scores = scores[scores["status"] != "skipped"].astype({"d": float})
        by_step = scores.assign(is_ok=scores["status"] == "ok").groupby([*_CHILD, "L"], sort=False)
        means = by_step[measures_of(scores)].mean().to_dict("index")
        is_complete, reasons = by_step["is_ok"].all().to_dict(), by_step["reason"].max().to_dict()
        children: dict[tuple[str, ...], list[Any]] = {}
        for step in means:
            children.setdefault(step[:-1], []).append(step)
        for labels, steps in children.items():
            params = dict(zip(_CHILD, labels, strict=True))
            run = self._run(_child_key(manifest, params), _name(params), {_PARENT_TAG: parent})
            complete = {step[-1]: means[step] for step in steps if is_complete[step]}
            tags = {_PARENT_TAG: parent, "rsm.failure": max(reasons[step] for step in steps)}
            self._update_child(run, params, complete, tags)
            self._end(run, len(complete) == len(steps))

    def _update_child(
        self, run: Any, params: dict[str, str], means_by_size: dict[int, Any], tags: dict[str, str]
    ) -> None:
        """Send what the child lacks. Each measure is its mean over the folds, at step L."""
        from mlflow.entities import Metric, Param, RunTag

        logged = set(map(int, run.data.tags.get("rsm.steps", "").split()))
        # The fixed timestamp makes MLflow recognise a value that is sent twice.
        metrics = [
            Metric(_metric_key(name), value, run.info.start_time, size)
            for size in means_by_size.keys() - logged
            for name, value in means_by_size[size].items()
            if np.isfinite(value)
        ]
        tags = tags | {"rsm.steps": " ".join(map(str, sorted(logged | means_by_size.keys())))}
        new_tags = [RunTag(*tag) for tag in tags.items() if tag[1] != run.data.tags.get(tag[0], "")]
        new_params = [] if run.data.params else [Param(*param) for param in params.items()]
        if metrics or new_tags or new_params:
            self._client.log_batch(run.info.run_id, metrics, new_params, new_tags)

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


def _child_key(manifest: dict[str, Any], params: dict[str, str]) -> str:
    """All that decides a child's scores. Studies that agree in it share the child."""
    data = manifest["datasets"][params["dataset"]]
    model = manifest["models"][data["task"]][f"{params['method']}/{params['learner']}"]
    facts = [data["digest"], data["folds_digest"], model, manifest["code"], manifest["seed"]]
    if "scoring" not in data:  # format 1, whose children must be found again
        facts[2] = model.get("learner", "")
        return digest(list(params.values()), *facts)
    return digest(
        list(params.values()),
        *facts,
        data["scoring"],
        data.get("drawing_digest"),
        manifest["engine"],
    )


def _metric_key(name: str) -> str:
    return re.sub(r"[^\w -]", "_", name)[:250]  # MLflow refuses most other characters


def _name(params: dict[str, str]) -> str:
    usual = {"ratio": "1", "replace": "false", "rows": "1", "voting": "own"}
    settings = [f"{key}={params[key]}" for key, value in usual.items() if params[key] != value]
    return " ".join([params["dataset"], params["method"], params["learner"], *settings])
