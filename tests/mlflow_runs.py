"""Check an MLflow store against results folders."""

from pathlib import Path

import pytest

from rsm_bench.results import read_results

LABELS = ["dataset", "method", "learner", "ratio", "replace", "rows", "voting"]


def assert_mirrored(*folders, uri=None):
    """One finished child for each dataset and configuration, stepped by L. Returns the parents."""
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{Path(folders[0]).resolve()}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("rsm-bench").experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED"}
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    by_labels = {tuple(run.data.params[name] for name in LABELS): run for run in children}
    expected = {
        labels: rows
        for folder in folders
        for labels, rows in read_results(folder).scores.groupby(LABELS)
    }
    assert len(children) == len(by_labels) == len(expected)
    for labels, rows in expected.items():
        history = client.get_metric_history(by_labels[labels].info.run_id, "accuracy")
        means = rows.groupby("L")["accuracy"].mean()
        assert len(history) == len(means)
        assert {metric.step: metric.value for metric in history} == pytest.approx(means.to_dict())
    parents = {run.data.tags["mlflow.parentRunId"] for run in children}
    assert len(parents) == len(folders)
    return parents
