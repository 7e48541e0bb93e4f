"""Mirror results in MLflow. Everything here can be repeated, or cut short, without harm."""

import platform
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rsm_bench.manifest import Manifest
from rsm_bench.results import CONFIGURATION, measures_of
from rsm_bench.sweep.config.schema import Tracking
from rsm_bench.sweep.storage.fingerprint import digest
from rsm_bench.sweep.tracking.client import ARTIFACT_FOLDER, STORE, open_client, sqlite_path

_CHILD = ["dataset", *(name for name in CONFIGURATION if name != "L")]
_PARENT_TAG = "mlflow.parentRunId"
ARTIFACTS = ("config.yaml", "manifest.json", "scores.csv", "scores.parquet", "report.html")


class _Step(NamedTuple):
    """A child's results at one ensemble size."""

    L: int
    means: dict[str, float]  # of each measure, over the folds
    is_complete: bool  # whether every fold finished
    reason: str  # why one did not


def _steps_by_child(scores: pd.DataFrame) -> dict[tuple[str, ...], list[_Step]]:
    """Average over the folds, for all children in one pass: a sweep can have thousands."""
    tried = scores[scores["status"] != "skipped"].astype({"d": float})
    folds = tried.assign(is_ok=tried["status"] == "ok").groupby([*_CHILD, "L"], sort=False)
    means = folds[measures_of(tried)].mean().to_dict("index")
    is_complete = folds["is_ok"].all().to_dict()
    reasons = folds["reason"].max().to_dict()
    children: dict[tuple[str, ...], list[_Step]] = {}
    for key in means:
        labels, ensemble_size = key[:-1], key[-1]
        step = _Step(ensemble_size, means[key], is_complete[key], reasons[key])
        children.setdefault(labels, []).append(step)
    return children


class Mirror:
    """One parent run for a study, and a child for each dataset and configuration."""

    def __init__(
        self, tracking: Tracking, uri: str, folder: Path, pulse: Callable[[], None]
    ) -> None:
        self._client, self._pulse = open_client(uri), pulse
        self._experiment = self._open_experiment(tracking.experiment, uri)
        store_is_inside = sqlite_path(uri) == (folder / STORE).resolve()  # it moves with the folder
        self._folder = "own" if store_is_inside else digest(platform.node(), str(folder.resolve()))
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

    def _parent(self, manifest: Manifest) -> Any:
        return self._run(manifest["id"], manifest["name"], {"rsm.role": "sweep"})

    def log_scores(self, manifest: Manifest, scores: pd.DataFrame) -> None:
        """Log a child for each dataset and configuration in `scores`, with a step for each L."""
        parent = self._parent(manifest).info.run_id
        for labels, steps in _steps_by_child(scores).items():
            params = dict(zip(_CHILD, labels, strict=True))
            run = self._run(_child_key(manifest, params), _name(params), {_PARENT_TAG: parent})
            means_by_size = {step.L: step.means for step in steps if step.is_complete}
            failure = max(step.reason for step in steps)  # any one, and "" only if none failed
            tags = {_PARENT_TAG: parent, "rsm.failure": failure}
            self._update_child(run, params, means_by_size, tags)
            self._end(run, succeeded=all(step.is_complete for step in steps))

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
        new_tags = [
            RunTag(key, value) for key, value in tags.items() if value != run.data.tags.get(key, "")
        ]
        new_params = [] if run.data.params else [Param(*param) for param in params.items()]
        if metrics or new_tags or new_params:
            self._client.log_batch(run.info.run_id, metrics, new_params, new_tags)

    def log_files(self, manifest: Manifest, folder: Path) -> None:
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


def _child_key(manifest: Manifest, params: dict[str, str]) -> str:
    """All that decides a child's scores. Studies that agree in it share the child."""
    facts = manifest["datasets"][params["dataset"]]
    model = manifest["models"][facts["task"]][f"{params['method']}/{params['learner']}"]
    labels_and_data = [list(params.values()), facts["digest"], facts["folds_digest"]]
    code_and_seed = [manifest["code"], manifest["seed"]]
    if "scoring" not in facts:  # format 1, whose children must be found again
        return digest(*labels_and_data, model.get("learner", ""), *code_and_seed)
    since_format_2 = [facts["scoring"], facts.get("drawing_digest"), manifest.get("engine")]
    combiner = manifest.get("combiners", {}).get(params["voting"])
    return digest(*labels_and_data, model, combiner, *code_and_seed, *since_format_2)


def _metric_key(name: str) -> str:
    return re.sub(r"[^\w -]", "_", name)[:250]  # MLflow refuses most other characters


def _name(params: dict[str, str]) -> str:
    usual = {"ratio": "1", "replace": "false", "rows": "1", "voting": "own"}
    settings = [f"{key}={params[key]}" for key, value in usual.items() if params[key] != value]
    return " ".join([params["dataset"], params["method"], params["learner"], *settings])
